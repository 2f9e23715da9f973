#pragma once

namespace chain {

struct Skew {
  int operator()(auto a) const { return a(-1, -1) + 2 * a(0, 1) - 3 * a(1, 0); }
};

}  // namespace chain
