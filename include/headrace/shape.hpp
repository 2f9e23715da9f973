#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

namespace headrace {

/// One number an axis, in C order: the extents of an array, or its strides.
class Shape {
 public:
  /// A batch axis, four axes of a field, and the axis of a `std::array` element.
  static constexpr std::size_t kMaxAxes = 6;

  Shape() = default;
  template <std::integral... Int>
  Shape(Int... values) : values_{static_cast<std::int64_t>(values)...}, size_(sizeof...(Int)) {
    static_assert(sizeof...(Int) <= kMaxAxes, "too many axes");
  }
  explicit Shape(std::span<const std::int64_t> values);

  std::size_t size() const { return size_; }
  std::int64_t operator[](std::size_t axis) const { return values_[axis]; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + size_; }
  /// The product of the extents. Throws if one is negative or the product overflows.
  std::int64_t elements() const;

  bool operator==(const Shape&) const = default;

 private:
  std::array<std::int64_t, kMaxAxes> values_{};
  std::size_t size_ = 0;
};

}  // namespace headrace
