#pragma once

#include <tiffio.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/file.hpp"

namespace io {

/// An open file of libtiff's, whose errors become exceptions.
class TiffFile {
 public:
  explicit TiffFile(Source& source);
  TiffFile(Sink& sink, bool is_big);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }
  /// Throws what libtiff said, unless the call `succeeded`.
  void check(bool succeeded);
  /// Throws if there are not so many bytes from `offset` on.
  void expect(std::uint64_t offset, std::uint64_t size) const;

  /// Of the current page. T is what libtiff gives for the tag.
  template <class T>
  std::optional<T> field(std::uint32_t tag) const {
    T value{};
    return TIFFGetFieldDefaulted(get(), tag, &value) == 1 ? std::optional(value) : std::nullopt;
  }
  std::uint16_t short_field(std::uint32_t tag) const {
    return field<std::uint16_t>(tag).value_or(0);
  }
  std::uint32_t long_field(std::uint32_t tag) const {
    return field<std::uint32_t>(tag).value_or(0);
  }

 private:
  void open(int descriptor, const char* mode);

  bool writes_ = false;
  std::uint64_t size_ = 0;
  std::string error_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace io
