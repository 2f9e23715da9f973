// TIFF and BigTIFF files, whose pages are frames or planes. Thumbnails and masks are passed over.
#pragma once

#include "io/array.hpp"
#include "io/file.hpp"
#include "io/image.hpp"

namespace io {

bool is_tiff(Source& source);

/// As the pages look: upright, with 0 for black, and RGB for a palette or inks.
Image read_tiff_image(Source& source);

/// The stored numbers, upright, as rows x columns or, with 3 `axes`, pages x rows x columns. Throws
/// as `store` does. T is `uint8_t` or `float`.
template <class T>
Array<T> read_tiff_numbers(Source& source, int axes);

/// Throws if a file with these pages would be over the limits.
void require_tiff_size(const Layout& layout);
/// Uncompressed, a page a frame.
void write_tiff(Sink& sink, const FileArray& samples, const Layout& layout);
/// T is `uint8_t` or `float`.
template <class T>
void write_tiff(Sink& sink, const Array<T>& samples, const Layout& layout);

}  // namespace io
