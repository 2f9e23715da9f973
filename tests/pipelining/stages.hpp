#pragma once

namespace pipelining {

/// Every tap changes the result, and `turns` makes it slow.
struct Stir {
  int turns;

  unsigned operator()(auto a) const {
    unsigned value = a(0, 0) + 3 * a(-1, 0) + 5 * a(1, 0) + 7 * a(0, -1) + 11 * a(0, 1);
    for (int turn = 0; turn < turns; ++turn) value = (value ^ value >> 15) * 2654435761U + 1;
    return value;
  }
};

}  // namespace pipelining
