// Few stages, used by many tests, so that few kernels are compiled.
#pragma once

namespace sample {

struct Diffuse {
  float rate;

  float operator()(auto t, auto power) const {
    return t(0, 0) + rate * (t(-1, 0) + t(1, 0) + t(0, -1) + t(0, 1) - 4 * t(0, 0)) + power();
  }
};

struct Add {
  auto operator()(auto... reads) const { return (reads() + ...); }
};

struct First {
  auto operator()(auto a) const { return a()[0]; }
};

/// 1, 2, 3, ... in C order. Beyond the border it goes on counting, which no edge rule does.
struct Count {
  int operator()(auto p) const { return static_cast<int>(p[0] * p.extent(1) + p[1] + 1); }
};

/// The window's values in C order, as decimal digits.
struct Digits {
  int operator()(auto a) const {
    int number = 0;
    for (int dy = a.low(0); dy <= a.high(0); ++dy) {
      for (int dx = a.low(1); dx <= a.high(1); ++dx) number = number * 10 + a(dy, dx);
    }
    return number;
  }
};

/// Appends the step's number, from 1, as a decimal digit.
struct AppendStep {
  int operator()(auto a, auto step) const { return a() * 10 + static_cast<int>(step) + 1; }
};

struct Follow {
  int operator()(auto a, auto shift) const { return a(shift(), -shift()); }
};

}  // namespace sample
