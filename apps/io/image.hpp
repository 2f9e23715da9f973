// Pictures as arrays: rows x columns, or rows x columns x channels. The channels are grey; grey and
// alpha; RGB; or RGBA. Only .npy and TIFF can hold an axis of frames in front.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "io/array.hpp"

namespace io {

/// For PNG, JPEG and a page of TIFF.
constexpr std::int64_t kMaxPixels = std::int64_t{1} << 28;
constexpr std::int64_t kMaxChannels = 4;

template <class T>
constexpr float kWhite = kIsPixel<T> ? std::numeric_limits<T>::max() : 1;

enum class ImageFormat { png, jpeg, tiff, npy };

struct Image {
  FileArray samples;
  ImageFormat format;
  /// Its frames run along several axes, such as depth and time.
  bool is_hyperstack = false;
};

struct Layout {
  std::int64_t frames;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t channels;
};

const Extents& shape_of(const FileArray& samples);
/// The last of three axes holds channels if it has up to four; otherwise the first holds frames.
Layout layout_of(const Extents& shape);
/// The shortest shape that has this layout.
Extents image_shape(const Layout& layout);
/// The shape for a decoded picture. Throws if it is over `kMaxPixels`.
Extents picture_shape(std::int64_t rows, std::int64_t columns, std::int64_t channels);

/// Throws "`demand` values from 0 to 1, but ..." if one lies outside by more than rounding.
void require_unit_range(const Array<float>& samples, const std::string& demand);
/// From 0 to 1, to the whole range.
Array<std::uint16_t> to_sixteen_bits(const Array<float>& samples);
/// From the whole range, or from 0 to 1, to 0 .. 255.
Array<std::uint8_t> to_eight_bits(const AnyArray& samples);

/// From CMYK in which the largest value is no ink.
template <class T>
Array<T> inverted_inks_to_rgb(const Array<T>& inks) {
  constexpr std::uint32_t kMost = std::numeric_limits<T>::max();
  Array<T> rgb({inks.shape()[0], inks.shape()[1], 3});
  for (std::size_t i = 0; i < rgb.size(); ++i) {
    const T* pixel = inks.data() + i / 3 * 4;
    rgb.data()[i] = static_cast<T>((std::uint32_t{pixel[i % 3]} * pixel[3] + kMost / 2) / kMost);
  }
  return rgb;
}

/// Recognises the format by content, and turns the picture upright.
Image read_image(const std::string& path);

/// Nothing for an extension that is not one of ours.
std::optional<ImageFormat> format_by_extension(const std::string& path);
std::string usual_extension(ImageFormat format);
/// Throws if `format` cannot hold an image like this one.
void require_storable(const FileArray& samples, ImageFormat format);
/// By extension. PNG and JPEG take other types than theirs from 0 to 1; JPEG keeps 8 bits and no
/// alpha.
void write_image(const std::string& path, const FileArray& samples);

}  // namespace io
