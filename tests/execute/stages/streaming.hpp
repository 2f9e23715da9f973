#pragma once

#include <array>

namespace sample {

struct Look {
  int operator()(auto index, auto table) const { return static_cast<int>(table(index())); }
};

struct Increment {
  int operator()(auto x) const { return x() + 1; }
};

struct AtLeast {
  int bound;
  bool operator()(auto x) const { return x() >= bound; }
};

struct Widen {
  std::array<int, 256> operator()(auto x) const { return {x()}; }
};

}  // namespace sample
