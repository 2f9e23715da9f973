// The experiment, and its result by another route: with H eliminated, Yee's scheme is the
// second-order wave equation in E alone.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <vector>

constexpr int kHeight = 121;
constexpr int kWidth = 163;
constexpr int kSteps = 331;
constexpr float kDt = 0.625F;  // in the time that light takes to cross a cell; stable below 0.707
constexpr int kSourceY = 55;
constexpr int kSourceX = 30;
constexpr int kPulseSteps = 50;
constexpr std::array<std::array<int, 2>, 3> kReceivers{{{55, 50}, {60, 130}, {0, kWidth - 1}}};

inline std::vector<float> lens() {
  std::vector<float> permittivity;
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      permittivity.push_back(std::hypot(y - 60, x - 90) < 25 ? 2.25F : 1.0F);
    }
  }
  return permittivity;
}

inline double pulse(int step) {
  const double t = 2.0 * step / kPulseSteps - 1;
  return std::abs(t) < 1 ? t * std::pow(1 - t * t, 3) : 0;
}

inline bool agrees(const char* name, const std::vector<float>& got,
                   const std::vector<double>& expected) {
  double peak = 0;
  double worst = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    peak = std::max(peak, std::abs(expected[i]));
    worst = std::max(worst, std::isnan(got[i]) ? HUGE_VAL : std::abs(got[i] - expected[i]));
  }
  std::printf("%s: peak %.4f, error %.1e\n", name, peak, worst);
  return worst < 1e-4 * peak;
}

inline bool check(const std::vector<float>& permittivity, const std::vector<float>& ez,
                  const std::vector<float>& traces) {
  std::vector<double> now(ez.size());
  std::vector<double> other(ez.size());  // the step before, overwritten by the step after
  std::vector<double> heard;
  for (int step = 0; step < kSteps; ++step) {
    for (int y = 0, i = 0; y < kHeight; ++y) {
      for (int x = 0; x < kWidth; ++x, ++i) {
        // H is zero beyond the top and left walls, and E beyond the other two.
        const double e = now[i];
        const double sum = (y > 0 ? now[i - kWidth] : e) + (y < kHeight - 1 ? now[i + kWidth] : 0) +
                           (x > 0 ? now[i - 1] : e) + (x < kWidth - 1 ? now[i + 1] : 0);
        other[i] = 2 * e - other[i] + kDt * kDt * (sum - 4 * e) / permittivity[i];
      }
    }
    other[kSourceY * kWidth + kSourceX] += pulse(step) - pulse(step - 1);
    now.swap(other);
    for (const auto [y, x] : kReceivers) heard.push_back(now[y * kWidth + x]);
  }
  const bool field_agrees = agrees("last field", ez, now);
  return agrees("traces", traces, heard) && field_agrees;
}
