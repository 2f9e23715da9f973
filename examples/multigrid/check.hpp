// A problem made from its solution, and the residual by plain loops.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <vector>

constexpr int kLevels = 5;
constexpr int kSide = (1 << kLevels) - 1;
constexpr double kTolerance = 1e-10;

struct Solution {
  std::vector<double> u;
  std::int64_t cycles;
};

/// A lopsided hill, which relaxation alone would take thousands of sweeps to build, with ripples.
inline std::vector<double> known_solution() {
  std::vector<double> u;
  for (int row = 1; row <= kSide; ++row) {
    for (int column = 1; column <= kSide; ++column) {
      const double y = row / (kSide + 1.0);
      const double x = column / (kSide + 1.0);
      u.push_back(y * (1 - y) * x * (1 - x) * (10 * std::exp(x) + std::sin(90 * x * y)));
    }
  }
  return u;
}

inline std::vector<double> apply_laplacian(const std::vector<double>& u) {
  const auto at = [&](int y, int x) {
    return std::min(y, x) < 0 || std::max(y, x) >= kSide ? 0 : u[y * kSide + x];
  };
  std::vector<double> b;
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      b.push_back(4 * at(y, x) - at(y - 1, x) - at(y + 1, x) - at(y, x - 1) - at(y, x + 1));
    }
  }
  return b;
}

inline double largest_difference(const std::vector<double>& a, const std::vector<double>& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    largest = std::max(largest, std::isnan(a[i] - b[i]) ? HUGE_VAL : std::abs(a[i] - b[i]));
  }
  return largest;
}

/// `cut_short` was allowed one cycle fewer than `full` took, and so must not have converged.
inline bool check(const std::vector<double>& b, const Solution& full, const Solution& cut_short) {
  const double residual = largest_difference(apply_laplacian(full.u), b);
  const double before = largest_difference(apply_laplacian(cut_short.u), b);
  const double error = largest_difference(full.u, known_solution());
  std::printf("%ld cycles: residual %.1e (%.1e after %ld), error %.1e\n", full.cycles, residual,
              before, cut_short.cycles, error);

  const bool stopped_in_time = residual < kTolerance && before >= kTolerance;
  const bool counted = cut_short.cycles == full.cycles - 1;
  const bool quick = full.cycles <= 12;  // a sound cycle gains nearly a digit
  const bool right = error < kTolerance * (kSide + 1) * (kSide + 1) / 8;  // the maximum principle
  return stopped_in_time && counted && quick && right;
}
