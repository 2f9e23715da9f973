// Orientations are 1 to 8, as in the TIFF standard; 1 is upright, and so is any other number.
#pragma once

#include <span>
#include <string_view>

#include "io/array.hpp"

namespace io {

/// What a JPEG's APP1 segment starts with if it holds EXIF.
constexpr std::string_view kExifMagic{"Exif\0\0", 6};

/// `exif` starts at its byte-order mark.
int exif_orientation(std::span<const unsigned char> exif);

/// Takes rows x columns [x channels].
FileArray turn_upright(FileArray stored, int orientation);

}  // namespace io
