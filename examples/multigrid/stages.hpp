// Poisson's equation on a grid: 4 u - (the four neighbours of u) = b, where b is the source times
// the square of the spacing. Point i of a coarse grid lies on point 2 i + 1 of the finer one.
#pragma once

#include <cmath>

inline double neighbours(auto u) { return u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1); }

struct Zero {
  double operator()() const { return 0; }
};

/// Gauss-Seidel on the squares of one colour of a chessboard.
struct Relax {
  int colour;

  double operator()(auto u, auto b, auto position) const {
    return (position[0] + position[1]) % 2 == colour ? (b() + neighbours(u)) / 4 : u(0, 0);
  }
};

struct Residual {
  double operator()(auto u, auto b) const { return b() + neighbours(u) - 4 * u(0, 0); }
};

/// The weighted mean, times four for the doubled spacing.
struct Restrict {
  double operator()(auto r) const {
    return r(0, 0) + neighbours(r) / 2 + (r(-1, -1) + r(-1, 1) + r(1, -1) + r(1, 1)) / 4;
  }
};

/// Adds the coarse grid's error, interpolated at the even points, which lie between two of its own.
struct Correct {
  double operator()(auto u, auto error, auto position) const {
    const auto row = [&](int dy) {
      return position[1] % 2 == 0 ? (error(dy, 0) + error(dy, 1)) / 2 : error(dy, 0);
    };
    return u() + (position[0] % 2 == 0 ? (row(0) + row(1)) / 2 : row(0));
  }
};

struct Magnitude {
  double operator()(auto x) const { return std::abs(x()); }
};

struct Below {
  double limit;

  bool operator()(auto x) const { return x() < limit; }
};
