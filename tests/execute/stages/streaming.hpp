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

struct Shifted {
  int by;
  float operator()(auto x) const { return x(0, by); }
};

struct KeepAbove {
  float floor;
  void operator()(auto emit, auto x) const {
    if (x() > floor) emit(x());
  }
};

struct Widen {
  std::array<int, 256> operator()(auto x) const { return {x()}; }
};

}  // namespace sample
