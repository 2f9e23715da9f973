// The current page of a TIFF file.
#pragma once

#include <cstdint>
#include <string>

#include "io/array.hpp"
#include "io/tiff_file.hpp"

namespace io {

class TiffPage {
 public:
  /// Throws if the page is of a kind that cannot be read, or is over the limits.
  explicit TiffPage(TiffFile& file);

  /// Equal for pages that can be stacked, as "640 x 480 pixels of 3 uint8".
  std::string describe() const;
  std::int64_t channels() const { return channels_; }
  /// Of its samples, uncompressed.
  std::uint64_t bytes() const;

  /// Upright, as rows x columns [x channels]. With `shift`, it takes the data so many bytes after
  /// the page's own.
  FileArray numbers(std::uint64_t shift = 0) const;
  /// The same as grey or RGB, perhaps with alpha.
  FileArray picture(std::uint64_t shift = 0) const;

 private:
  std::string type_code() const;
  template <class T>
  void decode(std::uint64_t shift, Array<T>& samples) const;
  void read_block(std::uint32_t index, std::uint64_t shift, std::span<std::uint8_t> to) const;
  template <class T>
  void unpack(const std::uint8_t* from, std::int64_t count, Array<T>& to, std::size_t place,
              std::int64_t step) const;
  Array<std::uint8_t> decode_ycbcr() const;
  template <class T>
  FileArray to_colours(Array<T> samples) const;
  bool has_premultiplied_alpha() const;

  TiffFile* file_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t channels_;
  int bits_;
  int format_;
  int photometric_;
};

}  // namespace io
