// Tells rounding from a wrong result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/types.hpp"

namespace headrace::tuning {

/// The innermost element of a `std::array`, or the type itself.
const graph::Type& scalar_of(const graph::Type& type);

/// Between two arrays of one type, over the numbers that are not the same.
struct Difference {
  std::int64_t count = 0;
  /// Infinite where a NaN meets a number, and for a struct, whose members are not known.
  double largest = 0;
  /// The precision of the largest of those numbers; 0 for integers and structs.
  double resolution = 0;

  bool is_plain_rounding() const;
  /// Whether it is of the order of `rounding`, a difference that rounding is known to cause.
  bool is_like(const Difference& rounding) const;
};

/// With no type, the bytes are opaque.
Difference difference_of(const graph::Type* scalar, std::span<const std::byte> expected,
                         std::span<const std::byte> got);

}  // namespace headrace::tuning
