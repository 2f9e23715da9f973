#include "io/orientation.hpp"

#include <libexif/exif-data.h>

#include <algorithm>
#include <vector>

#include "io/image.hpp"

namespace io {

namespace {

template <class T>
FileArray turned(const Array<T>& stored, int orientation) {
  const auto [frames, rows, columns, channels] = layout_of(stored.shape());
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

  Array<T> upright(transposed ? picture_shape(columns, rows, channels) : stored.shape());
  const T* pixel = stored.data();
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t y = from_bottom ? rows - 1 - row : row;
    for (std::int64_t column = 0; column < columns; ++column, pixel += channels) {
      const std::int64_t x = from_right ? columns - 1 - column : column;
      std::copy_n(pixel, channels,
                  upright.data() + (transposed ? x * rows + y : y * columns + x) * channels);
    }
  }
  return upright;
}

}  // namespace

int exif_orientation(std::span<const unsigned char> exif) {
  std::vector<unsigned char> segment(kExifMagic.begin(), kExifMagic.end());
  segment.insert(segment.end(), exif.begin(), exif.end());
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(segment.data(), segment.size()), exif_data_unref);
  if (!data) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

FileArray turn_upright(FileArray stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  return std::visit([&](const auto& picture) { return turned(picture, orientation); }, stored);
}

}  // namespace io
