// Pictures as arrays: rows x columns, or rows x columns x channels. The channels are grey; grey and
// alpha; RGB; or RGBA. Only .npy can hold an axis of frames in front.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/array.hpp"

namespace io {

/// For PNG and JPEG.
constexpr std::int64_t kMaxPixels = std::int64_t{1} << 28;

enum class ImageFormat { png, jpeg, npy };

struct Image {
  AnyArray samples;
  ImageFormat format;
};

struct Layout {
  std::int64_t frames;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t channels;
};

/// The last of three axes holds channels if it has up to four; otherwise the first holds frames.
Layout layout_of(const Extents& shape);
/// The shape for a decoded picture. Throws if it is over `kMaxPixels`.
Extents picture_shape(std::int64_t rows, std::int64_t columns, std::int64_t channels);

/// Throws "`demand` values from 0 to 1, but ..." if one lies outside by more than rounding.
void require_unit_range(const Array<float>& samples, const std::string& demand);
/// From 0 to 1, to the whole range.
Array<std::uint16_t> to_sixteen_bits(const Array<float>& samples);
/// From the whole range, or from 0 to 1, to 0 .. 255.
Array<std::uint8_t> to_eight_bits(const AnyArray& samples);

/// Recognises the format by content, and turns a JPEG upright.
Image read_image(const std::string& path);

/// Nothing for an extension that is not one of ours.
std::optional<ImageFormat> format_by_extension(const std::string& path);
std::string usual_extension(ImageFormat format);
/// Throws if `format` cannot hold an image like this one.
void require_storable(const AnyArray& samples, ImageFormat format);
/// By extension. PNG and JPEG take reals from 0 to 1; JPEG keeps 8 bits and no alpha.
void write_image(const std::string& path, const AnyArray& samples);

}  // namespace io
