// Three-dimensional arrays of bytes, as .npy and TIFF.
#pragma once

#include <cstdint>
#include <string>

#include "io/array.hpp"
#include "io/file.hpp"
#include "io/team.hpp"

namespace io {

/// By content. A TIFF file has a page for each plane.
Array<std::uint8_t> read_volume(Source& source, Team* team);
/// By extension.
void write_volume(const std::string& path, const Array<std::uint8_t>& volume, Team* team);

}  // namespace io
