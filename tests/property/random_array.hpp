#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <headrace/headrace.hpp>

#include "property/dice.hpp"

namespace property {

/// Extents of 1, primes, and sizes around a warp's strip; with `even`, rows are whole vectors.
headrace::Shape random_shape(Dice& dice, int rank, bool even);

/// Random bytes, of which a view takes some.
class RandomArray {
 public:
  /// Unless `dense`, the axes may be padded, spread, reversed and swapped.
  RandomArray(Dice& dice, const headrace::detail::Type& type, const headrace::Shape& shape,
              bool dense);

  /// Makes a dense array of `std::array<int, rank>` a list of places in a field of that shape.
  void turn_into_points(Dice& dice, const headrace::Shape& field);
  /// The same bytes and strides, still on the host.
  RandomArray twin() const;
  void move_to(const headrace::Device& device);
  headrace::View view();
  /// All of them, between the elements too.
  const std::vector<std::byte>& bytes();

 private:
  RandomArray() = default;

  headrace::detail::ViewData view_{};
  std::int64_t first_ = 0;
  std::vector<std::byte> host_;
  std::optional<headrace::Buffer<std::byte>> device_;
};

}  // namespace property
