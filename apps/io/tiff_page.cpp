#include "io/tiff_page.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include <fmt/core.h>

#include "io/image.hpp"
#include "io/orientation.hpp"
#include "io/stored_type.hpp"

namespace io {

namespace {

/// A tile may be larger than its page, up to this.
constexpr std::int64_t kMaxSpareTilePixels = std::int64_t{1} << 22;

/// Samples are packed from the highest bit on.
unsigned packed_sample(const std::uint8_t* row, std::int64_t index, int bits) {
  unsigned value = 0;
  for (std::int64_t bit = index * bits; bit < (index + 1) * bits; ++bit)
    value = value << 1U | (row[bit / 8] >> (7 - bit % 8) & 1U);
  return value;
}

template <class T>
Array<std::uint8_t> through_palette(const Array<T>& indices, TiffFile& file, int bits) {
  std::array<std::uint16_t*, 3> tables{};
  file.check(TIFFGetField(file.get(), TIFFTAG_COLORMAP, &tables[0], &tables[1], &tables[2]) == 1);
  // Some writers fill the 16-bit entries with 8-bit values.
  const bool is_deep = std::ranges::any_of(tables, [&](const std::uint16_t* table) {
    return *std::max_element(table, table + (1 << bits)) > 255;
  });
  Array<std::uint8_t> rgb({indices.shape()[0], indices.shape()[1], 3});
  for (std::size_t i = 0; i < rgb.size(); ++i)
    rgb.data()[i] = tables[i % 3][indices.data()[i / 3]] >> (is_deep ? 8 : 0);
  return rgb;
}

template <class T>
void divide_by_alpha(Array<T>& picture, std::size_t channels) {
  for (std::size_t i = 0; i < picture.size(); ++i) {
    const double alpha = picture.data()[i - i % channels + channels - 1];
    if (i % channels == channels - 1 || alpha == 0) continue;
    const double colour = picture.data()[i] / alpha * kWhite<T>;
    picture.data()[i] = static_cast<T>(
        std::is_integral_v<T> ? std::min<double>(std::round(colour), kWhite<T>) : colour);
  }
}

}  // namespace

TiffPage::TiffPage(TiffFile& file)
    : file_(&file),
      rows_(file.long_field(TIFFTAG_IMAGELENGTH)),
      columns_(file.long_field(TIFFTAG_IMAGEWIDTH)),
      channels_(file.short_field(TIFFTAG_SAMPLESPERPIXEL)),
      bits_(file.short_field(TIFFTAG_BITSPERSAMPLE)),
      format_(file.short_field(TIFFTAG_SAMPLEFORMAT)),
      photometric_(
          file.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC).value_or(PHOTOMETRIC_MINISBLACK)) {
  if (format_ == SAMPLEFORMAT_VOID) format_ = SAMPLEFORMAT_UINT;
  if (channels_ > kMaxChannels) {
    throw headrace::Error(
        fmt::format("{} samples a pixel are over the limit of {}", channels_, kMaxChannels));
  }
  count_elements(picture_shape(rows_, columns_, channels_));
  if (file.long_field(TIFFTAG_IMAGEDEPTH) > 1)
    throw headrace::Error("a page holds several planes; save the volume with a page for each");
  const bool is_packed = format_ == SAMPLEFORMAT_UINT && bits_ > 0 && bits_ < 16;
  const bool is_whole =
      bits_ == 16 || bits_ == 32 || bits_ == 64 || (bits_ == 8 && format_ == SAMPLEFORMAT_INT);
  if (format_ > SAMPLEFORMAT_IEEEFP || !(is_packed || is_whole)) {
    throw headrace::Error(fmt::format("{} samples of {} bits cannot be read",
                                      format_ > SAMPLEFORMAT_IEEEFP ? "complex" : "these", bits_));
  }
  if (photometric_ == PHOTOMETRIC_YCBCR &&
      file.short_field(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
      file.short_field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG) {
    file.check(TIFFSetField(file.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) == 1);
    photometric_ = PHOTOMETRIC_RGB;
  }
}

std::string TiffPage::type_code() const {
  return fmt::format("{}{}", "uif"[format_ - SAMPLEFORMAT_UINT], (bits_ + 7) / 8);
}

std::string TiffPage::describe() const {
  constexpr std::array kFormats{"uint", "int", "float"};
  const int orientation = file_->short_field(TIFFTAG_ORIENTATION);
  const bool transposed = orientation >= ORIENTATION_LEFTTOP;
  const char* kind = photometric_ == PHOTOMETRIC_PALETTE ? " with a palette" : "";
  return fmt::format("{} x {} pixels of {} {}{}{}", transposed ? rows_ : columns_,
                     transposed ? columns_ : rows_, channels_,
                     kFormats.at(format_ - SAMPLEFORMAT_UINT), bits_,
                     photometric_ == PHOTOMETRIC_SEPARATED ? " inks" : kind);
}

std::uint64_t TiffPage::bytes() const { return rows_ * ((columns_ * channels_ * bits_ + 7) / 8); }

void TiffPage::read_block(std::uint32_t index, std::uint64_t shift,
                          std::span<std::uint8_t> to) const {
  TIFF* tiff = file_->get();
  const auto size = std::ssize(to);
  if (shift == 0) {
    const auto read = TIFFIsTiled(tiff) != 0 ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    return file_->check(read(tiff, index, to.data(), size) == size);
  }
  std::vector<std::uint8_t> stored(size);
  const auto offset = static_cast<off_t>(TIFFGetStrileOffset(tiff, index) + shift);
  file_->check(pread(TIFFFileno(tiff), stored.data(), size, offset) == size &&
               TIFFReadFromUserBuffer(tiff, index, stored.data(), size, to.data(), size) == 1);
}

template <class T>
void TiffPage::unpack(const std::uint8_t* from, std::int64_t count, Array<T>& to, std::size_t place,
                      std::int64_t step) const {
  if (bits_ == 8 * sizeof(T)) {
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(to.data() + place + i * step, from + i * sizeof(T), sizeof(T));
  } else if constexpr (std::is_integral_v<T>) {
    for (std::int64_t i = 0; i < count; ++i)
      to.data()[place + i * step] = static_cast<T>(packed_sample(from, i, bits_));
  } else {
    const StoredType& type = stored_type(type_code());
    for (std::int64_t i = 0; i < count; ++i)
      store(to, place + i * step, type.load(reinterpret_cast<const char*>(from) + i * type.size));
  }
}

// A block is a tile, or a strip of whole rows. It holds all channels, or one if they are planar.
template <class T>
void TiffPage::decode(std::uint64_t shift, Array<T>& samples) const {
  TIFF* tiff = file_->get();
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const std::int64_t width = tiled ? file_->long_field(TIFFTAG_TILEWIDTH) : columns_;
  const std::int64_t height =
      tiled ? file_->long_field(TIFFTAG_TILELENGTH)
            : std::min<std::int64_t>(file_->long_field(TIFFTAG_ROWSPERSTRIP), rows_);
  file_->check(width > 0 && height > 0);
  if (width > std::max(kMaxSpareTilePixels, 4 * rows_ * columns_) / height)
    throw headrace::Error(
        fmt::format("tiles of {} x {} are too large for the page", width, height));
  const std::int64_t planes =
      file_->short_field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? channels_ : 1;
  const std::int64_t together = channels_ / planes;
  const std::int64_t row_bytes = (width * together * bits_ + 7) / 8;

  Array<std::uint8_t> block({height, row_bytes});
  std::uint32_t index = 0;
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    for (std::int64_t top = 0; top < rows_; top += height) {
      const std::int64_t rows = std::min(height, rows_ - top);
      for (std::int64_t left = 0; left < columns_; left += width) {
        read_block(index++, shift, block.values().first((tiled ? height : rows) * row_bytes));
        for (std::int64_t y = 0; y < rows; ++y) {
          unpack(block.data() + y * row_bytes, std::min(width, columns_ - left) * together, samples,
                 ((top + y) * columns_ + left) * channels_ + plane, planes);
        }
      }
    }
  }
}

Array<std::uint8_t> TiffPage::decode_ycbcr() const {
  Array<std::uint32_t> pixels({rows_, columns_});
  // Asked for the stored orientation, libtiff turns nothing.
  file_->check(TIFFReadRGBAImageOriented(file_->get(), columns_, rows_, pixels.data(),
                                         file_->short_field(TIFFTAG_ORIENTATION), 1) == 1);
  Array<std::uint8_t> rgb({rows_, columns_, 3});
  for (std::size_t i = 0; i < rgb.size(); ++i) rgb.data()[i] = pixels.data()[i / 3] >> (i % 3 * 8);
  return rgb;
}

FileArray TiffPage::numbers(std::uint64_t shift) const {
  const auto stored = [&]() -> FileArray {
    if (photometric_ == PHOTOMETRIC_YCBCR && channels_ == 3) return decode_ycbcr();
    FileArray samples =
        stored_type(type_code()).make_array(picture_shape(rows_, columns_, channels_));
    std::visit([&](auto& array) { decode(shift, array); }, samples);
    return samples;
  };
  return turn_upright(stored(), file_->short_field(TIFFTAG_ORIENTATION));
}

bool TiffPage::has_premultiplied_alpha() const {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  return TIFFGetField(file_->get(), TIFFTAG_EXTRASAMPLES, &count, &kinds) == 1 && count == 1 &&
         channels_ % 2 == 0 && kinds[0] == EXTRASAMPLE_ASSOCALPHA;
}

template <class T>
FileArray TiffPage::to_colours(Array<T> samples) const {
  const bool is_inverted = photometric_ == PHOTOMETRIC_MINISWHITE;
  if constexpr (kIsPixel<T>) {
    if (photometric_ == PHOTOMETRIC_PALETTE && channels_ == 1)
      return through_palette(samples, *file_, bits_);
    const bool has_inks = photometric_ == PHOTOMETRIC_SEPARATED && channels_ == 4;
    const int most = (1 << bits_) - 1;
    for (std::size_t i = 0; (is_inverted || has_inks) && i < samples.size();
         i += has_inks ? 1 : channels_)
      samples.data()[i] = most - samples.data()[i];
    if (bits_ < 8) {
      for (T& sample : samples.values()) sample = (sample * 255 + most / 2) / most;
    }
    if (has_inks) return inverted_inks_to_rgb(samples);
  } else if (is_inverted) {
    throw headrace::Error(
        "signed, real or 32-bit samples have no white, yet the page says that 0 is white");
  }
  if (!is_inverted && photometric_ != PHOTOMETRIC_MINISBLACK && photometric_ != PHOTOMETRIC_RGB &&
      photometric_ != PHOTOMETRIC_YCBCR) {
    throw headrace::Error(fmt::format(
        "photometric interpretation {}, with {} samples a pixel, is not grey, RGB, a palette, CMYK "
        "or YCbCr",
        photometric_, channels_));
  }
  if (!has_premultiplied_alpha()) return samples;
  if constexpr (kIsPixel<T> || std::is_floating_point_v<T>) {
    divide_by_alpha(samples, channels_);
    return samples;
  }
  throw headrace::Error("signed or 32-bit integers have no white, yet are multiplied by alpha");
}

FileArray TiffPage::picture(std::uint64_t shift) const {
  return std::visit([this](auto samples) { return to_colours(std::move(samples)); },
                    numbers(shift));
}

}  // namespace io
