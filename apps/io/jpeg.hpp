#pragma once

#include <cstdint>
#include <string_view>

#include "io/array.hpp"
#include "io/file.hpp"

namespace io {

constexpr std::string_view kJpegMagic = "\xFF\xD8\xFF";
constexpr std::int64_t kMaxJpegSide = 65'500;

/// Grey or RGB, turned upright as its EXIF orientation says.
FileArray read_jpeg(Source& source);

/// Drops alpha.
void write_jpeg(Sink& sink, const Array<std::uint8_t>& picture);

}  // namespace io
