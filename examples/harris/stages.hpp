#pragma once

namespace harris {

struct SobelX {
  float operator()(auto a) const {
    return (a(-1, 1) - a(-1, -1) + 2 * (a(0, 1) - a(0, -1)) + a(1, 1) - a(1, -1)) * 0.125F;
  }
};

struct SobelY {
  float operator()(auto a) const {
    return (a(1, -1) - a(-1, -1) + 2 * (a(1, 0) - a(-1, 0)) + a(1, 1) - a(-1, 1)) * 0.125F;
  }
};

struct Product {
  float operator()(auto a, auto b) const { return a() * b(); }
};

struct WindowSum {
  float operator()(auto a) const {
    const auto column = [&](int x) { return a(-1, x) + a(0, x) + a(1, x); };
    return column(-1) + column(0) + column(1);
  }
};

struct Response {
  float k;

  float operator()(auto xx, auto yy, auto xy) const {
    const float trace = xx() + yy();
    return xx() * yy() - xy() * xy() - k * trace * trace;
  }
};

}  // namespace harris
