#pragma once

#include <array>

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

/// Slow in one element alone.
struct Dawdle {
  int turns;

  unsigned operator()(auto a, auto position) const {
    return Stir{position[0] == 5 && position[1] == 5 ? turns : 0}(a);
  }
};

/// Of six bytes, which a halo exchange sends in three words.
using Triple = std::array<unsigned short, 3>;

/// Reads its own field's corners, another's neighbours, a constant one and the step.
struct Knead {
  Triple operator()(auto own, auto other, auto constant, auto step) const {
    Triple sum = own(0, 0);
    for (int i = 0; i < 3; ++i) {
      sum[i] += 3 * own(-1, -1)[(i + 1) % 3] + 5 * own(1, 1)[i] + (other(0, 1) >> 4 * i) +
                other(-1, 0) + constant() + step;
    }
    return sum;
  }
};

struct Spread {
  Triple operator()(auto a) const { return {static_cast<unsigned short>(a()), 1, 2}; }
};

struct Gather {
  unsigned operator()(auto a, auto triple) const {
    return a() + triple()[0] + 3 * triple()[1] + 5 * triple()[2];
  }
};

struct Reached {
  bool operator()(auto least, long step) const { return step >= least(); }
};

}  // namespace pipelining
