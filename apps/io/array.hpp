#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace io {

using Extents = std::vector<std::int64_t>;

constexpr std::int64_t kMaxElements = std::int64_t{1} << 33;

/// Throws if there are no elements, or more than `kMaxElements`.
std::size_t count_elements(const Extents& shape);
/// As "512 x 512".
std::string describe(const Extents& shape);
/// The element at `index` in C order, as "[3, 7]".
std::string describe_index(const Extents& shape, std::size_t index);

/// A dense array in C order. It starts uninitialised, so a header that promises more than its file
/// holds costs no time.
template <class T>
class Array {
 public:
  explicit Array(Extents shape)
      : shape_(std::move(shape)),
        size_(count_elements(shape_)),
        values_(std::make_unique_for_overwrite<T[]>(size_)) {}

  const Extents& shape() const { return shape_; }
  std::size_t size() const { return size_; }
  T* data() { return values_.get(); }
  const T* data() const { return values_.get(); }
  std::span<T> values() { return {data(), size_}; }
  std::span<const T> values() const { return {data(), size_}; }

 private:
  Extents shape_;
  std::size_t size_;
  std::unique_ptr<T[]> values_;
};

using AnyArray = std::variant<Array<std::uint8_t>, Array<std::uint16_t>, Array<float>>;

}  // namespace io
