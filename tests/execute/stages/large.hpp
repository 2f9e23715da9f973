#pragma once

#include <cstdint>

namespace sample {

/// Depends on every bit of the element's number in C order.
template <int Rank>
struct Noise {
  std::uint64_t seed;

  std::uint8_t of(std::int64_t index) const { return (index + seed) * 0x9E3779B97F4A7C15U >> 56U; }
  std::uint8_t operator()(auto p) const { return of(Rank == 1 ? p[0] : p[0] * p.extent(1) + p[1]); }
};

/// Along the first axis, and the last.
template <int Rank>
struct Difference {
  std::uint8_t operator()(auto a) const {
    if constexpr (Rank == 1) {
      return a(1) - 2 * a(-1);
    } else {
      return a(1, 0) - 2 * a(0, -1);
    }
  }
};

}  // namespace sample
