#pragma once

#include <cstdint>
#include <string_view>

#include "io/array.hpp"
#include "io/file.hpp"

namespace io {

constexpr std::string_view kPngMagic = "\x89PNG";
constexpr std::int64_t kMaxPngSide = 1'000'000;

/// 8 or 16 bits a sample. Palettes become RGB, transparency becomes alpha, and gamma is ignored.
/// It is turned upright as its EXIF orientation says.
FileArray read_png(Source& source);

/// T is `uint8_t` or `uint16_t`.
template <class T>
void write_png(Sink& sink, const Array<T>& picture);

}  // namespace io
