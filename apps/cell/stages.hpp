#pragma once

#include <cstdint>

namespace cell {

/// The sum of a cell and its two neighbours along one axis.
template <int Axis>
struct SumOfThree {
  std::uint8_t operator()(auto a) const {
    constexpr int kZ = Axis == 0 ? 1 : 0;
    constexpr int kY = Axis == 1 ? 1 : 0;
    constexpr int kX = Axis == 2 ? 1 : 0;
    return static_cast<std::uint8_t>(a(-kZ, -kY, -kX) + a(0, 0, 0) + a(kZ, kY, kX));
  }
};

/// Bit n of a mask is the cell's next state when its 3 x 3 x 3 block, itself included, holds n.
struct Rule {
  std::uint32_t if_dead;
  std::uint32_t if_alive;

  std::uint8_t operator()(auto self, auto block) const {
    // GPUs take the count modulo 32 for free, and it keeps the shift defined for any input.
    return ((self() != 0 ? if_alive : if_dead) >> (block() % 32U)) & 1U;
  }
};

}  // namespace cell
