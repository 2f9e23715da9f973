// Two-dimensional arrays of reals, as text, .npy, TIFF and pictures.
#pragma once

#include <cstdint>
#include <string>

#include "io/array.hpp"
#include "io/file.hpp"
#include "io/team.hpp"

namespace io {

/// Reads .npy, TIFF or text, by content. Every value must be finite.
Array<float> read_grid(const std::string& path, Team* team = nullptr);
/// By extension: .npy, .tif, .txt, or .png for a heat map.
void write_grid(const std::string& path, const Array<float>& grid, Team* team = nullptr);

/// Rows of values; or a square's values one a line, with or without an index in front.
Array<float> read_text_grid(Source& source);
/// Rodinia's `index<TAB>value` lines. A grid that is not square gets a first line with its shape.
void write_text_grid(Sink& sink, const Array<float>& grid);

/// An RGB pixel a cell: black at the least value, through purple and orange, to pale yellow.
Array<std::uint8_t> heat_map(const Array<float>& grid);

/// Throws, with its place, if a value is infinite or NaN.
void require_finite(const Array<float>& array);

}  // namespace io
