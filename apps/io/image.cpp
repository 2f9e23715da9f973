#include "io/image.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "io/jpeg.hpp"
#include "io/npy.hpp"
#include "io/png.hpp"
#include "io/tiff.hpp"

namespace io {

namespace {

template <class To, class From>
Array<To> rescale(const Array<From>& from) {
  Array<To> to(from.shape());
  std::ranges::transform(from.values(), to.data(), [](From sample) {
    return static_cast<To>(std::lround(
        std::clamp(static_cast<float>(sample) / kWhite<From>, 0.0F, 1.0F) * kWhite<To>));
  });
  return to;
}

template <class T>
void require_within_unit(const Array<T>& samples, const std::string& demand) {
  constexpr double kRounding = 1e-3;
  for (const T sample : samples.values()) {
    const auto value = static_cast<double>(sample);
    if (value >= -kRounding && value <= 1 + kRounding) continue;
    throw headrace::Error(
        fmt::format("{} values from 0 to 1, but the image holds {}", demand, sample));
  }
}

template <class T>
void encode_picture(Sink& sink, const Array<T>& array, ImageFormat format) {
  if (format == ImageFormat::jpeg) return write_jpeg(sink, rescale<std::uint8_t>(array));
  if constexpr (kIsPixel<T>) {
    write_png(sink, array);
  } else {
    write_png(sink, rescale<std::uint16_t>(array));
  }
}

}  // namespace

const Extents& shape_of(const FileArray& samples) {
  return std::visit([](const auto& array) -> const Extents& { return array.shape(); }, samples);
}

Layout layout_of(const Extents& shape) {
  if (shape.size() == 2) return {1, shape[0], shape[1], 1};
  if (shape.size() == 3 && shape[2] <= kMaxChannels) return {1, shape[0], shape[1], shape[2]};
  if (shape.size() == 3) return {shape[0], shape[1], shape[2], 1};
  if (shape.size() == 4 && shape[3] <= kMaxChannels) {
    return {shape[0], shape[1], shape[2], shape[3]};
  }
  throw headrace::Error(
      fmt::format("an image is [frames x] rows x columns [x up to {} channels], but this is {}",
                  kMaxChannels, describe(shape)));
}

Extents image_shape(const Layout& layout) {
  Extents shape{layout.rows, layout.columns};
  if (layout.frames > 1) shape.insert(shape.begin(), layout.frames);
  // A stack keeps an axis of channels where its columns would be taken for them.
  if (layout.channels > 1 || layout_of(shape).frames != layout.frames)
    shape.push_back(layout.channels);
  return shape;
}

Extents picture_shape(std::int64_t rows, std::int64_t columns, std::int64_t channels) {
  if (columns > 0 && rows > kMaxPixels / columns) {
    throw headrace::Error(
        fmt::format("{} x {} pixels are over the limit of {}", columns, rows, kMaxPixels));
  }
  return image_shape({1, rows, columns, channels});
}

void require_unit_range(const Array<float>& samples, const std::string& demand) {
  require_within_unit(samples, demand);
}

Array<std::uint16_t> to_sixteen_bits(const Array<float>& samples) {
  return rescale<std::uint16_t>(samples);
}

Array<std::uint8_t> to_eight_bits(const AnyArray& samples) {
  return std::visit([](const auto& array) { return rescale<std::uint8_t>(array); }, samples);
}

Image read_image(const std::string& path) {
  return read_file(path, [](Source& source) -> Image {
    if (source.starts_with(kPngMagic)) return {read_png(source), ImageFormat::png};
    if (source.starts_with(kJpegMagic)) return {read_jpeg(source), ImageFormat::jpeg};
    if (is_tiff(source)) return read_tiff_image(source);
    if (!source.starts_with(kNpyMagic)) throw headrace::Error("not a PNG, JPEG, TIFF or .npy file");
    Image image = read_any_npy(source);
    layout_of(shape_of(image.samples));
    return image;
  });
}

std::optional<ImageFormat> format_by_extension(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == ".png") return ImageFormat::png;
  if (extension == ".jpg" || extension == ".jpeg") return ImageFormat::jpeg;
  if (extension == ".tif" || extension == ".tiff") return ImageFormat::tiff;
  if (extension == ".npy") return ImageFormat::npy;
  return std::nullopt;
}

std::string usual_extension(ImageFormat format) {
  if (format == ImageFormat::npy) return ".npy";
  if (format == ImageFormat::tiff) return ".tif";
  return format == ImageFormat::png ? ".png" : ".jpg";
}

void require_storable(const FileArray& samples, ImageFormat format) {
  if (format == ImageFormat::npy) return;
  const Layout layout = layout_of(shape_of(samples));
  if (format == ImageFormat::tiff) return require_tiff_size(layout);
  if (layout.frames > 1) {
    throw headrace::Error(
        fmt::format("{} frames can be written only as .npy or .tif", layout.frames));
  }
  const std::int64_t max_side = format == ImageFormat::png ? kMaxPngSide : kMaxJpegSide;
  if (std::max(layout.rows, layout.columns) > max_side) {
    throw headrace::Error(fmt::format("{} holds up to {} pixels a side, not {} x {}",
                                      usual_extension(format), max_side, layout.columns,
                                      layout.rows));
  }
  const std::string demand =
      fmt::format("unlike .npy and .tif, {} takes only uint8, uint16 or", usual_extension(format));
  std::visit(
      [&]<class T>(const Array<T>& array) {
        if constexpr (!kIsPixel<T>) require_within_unit(array, demand);
      },
      samples);
}

void write_image(const std::string& path, const FileArray& samples) {
  write_file(path, [&](Sink& sink) {
    const auto format = format_by_extension(path);
    if (!format) throw headrace::Error("an image is written as .png, .jpg, .tif or .npy");
    require_storable(samples, *format);
    if (format == ImageFormat::npy) return write_npy(sink, samples);
    if (format == ImageFormat::tiff) return write_tiff(sink, samples, layout_of(shape_of(samples)));
    std::visit([&](const auto& array) { encode_picture(sink, array, *format); }, samples);
  });
}

}  // namespace io
