// A made-up sensor, and its frames developed by plain loops in double precision.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

constexpr int kFrames = 3;
constexpr int kHeight = 122;
constexpr int kWidth = 202;
constexpr int kPitch = 256;  // elements from one row to the next
constexpr int kBlack = 256;
constexpr int kWhite = 4095;
constexpr std::array<std::array<float, 3>, 3> kSensorToSrgb{
    {{1.7F, -0.5F, -0.2F}, {-0.3F, 1.6F, -0.3F}, {0.0F, -0.6F, 1.6F}}};

inline int filter_at(int y, int x) { return y % 2 + x % 2; }

/// Noisy waves of colour, under a warm, a neutral and a cold light.
inline std::vector<std::uint16_t> photograph() {
  constexpr double kLights[kFrames][3] = {{1.0, 0.7, 0.3}, {0.6, 0.9, 0.6}, {0.3, 0.6, 1.0}};
  std::minstd_rand random;
  std::uniform_real_distribution<double> noise(-100, 100);
  std::vector<std::uint16_t> raw(kFrames * kHeight * kPitch, 0xFFFF);
  for (int row = 0; row < kFrames * kHeight; ++row) {
    for (int x = 0; x < kWidth; ++x) {
      const int c = filter_at(row, x);
      const double scene = (1 + std::sin(0.05 * x + 0.03 * row * c + c)) / 2;
      raw[row * kPitch + x] = kBlack + 3700 * kLights[row / kHeight][c] * scene + noise(random);
    }
  }
  return raw;
}

inline double light_at(const std::uint16_t* frame, int y, int x) {
  return std::max(frame[y * kPitch + x] - kBlack, 0) / double{kWhite - kBlack};
}

/// Of the samples of colour `c` in a rectangle.
inline double mean_light(const std::uint16_t* frame, int c, int top, int left, int height,
                         int width) {
  double sum = 0;
  int samples = 0;
  for (int y = top; y < top + height; ++y) {
    for (int x = left; x < left + width; ++x) {
      if (filter_at(y, x) != c) continue;
      sum += light_at(frame, y, x);
      ++samples;
    }
  }
  return sum / samples;
}

/// One channel of one pixel, from 0 to 255 and not rounded.
inline double develop(const std::uint16_t* frame, const double* gains, int y, int x, int channel) {
  double v = 0;
  for (int c = 0; c < 3; ++c) {
    const double light =
        filter_at(y, x) == c ? light_at(frame, y, x) : mean_light(frame, c, y - 1, x - 1, 3, 3);
    v += kSensorToSrgb[channel][c] * gains[c] * light;
  }
  v = std::clamp(v, 0.0, 1.0);
  return 255 * (v <= 0.0031308 ? 12.92 * v : 1.055 * std::pow(v, 1 / 2.4) - 0.055);
}

inline bool check(const std::vector<std::uint16_t>& raw, const std::vector<std::uint8_t>& picture,
                  const std::vector<float>& gains) {
  bool good = true;
  auto got = picture.begin();
  for (int f = 0; f < kFrames; ++f) {
    const std::uint16_t* frame = &raw[f * kHeight * kPitch];
    double expected[3];
    for (int c = 0; c < 3; ++c) {
      expected[c] =
          mean_light(frame, 1, 0, 0, kHeight, kWidth) / mean_light(frame, c, 0, 0, kHeight, kWidth);
      good = good && std::abs(gains[f * 3 + c] - expected[c]) < 1e-5;
    }
    double worst = 0;
    for (int y = 1; y < kHeight - 1; ++y) {
      for (int x = 1; x < kWidth - 1; ++x) {
        for (int c = 0; c < 3; ++c) {
          worst = std::max(worst, std::abs(*got++ - develop(frame, expected, y, x, c)));
        }
      }
    }
    // Rounding costs 0.5 levels, and half a step of the table 0.41 where the curve is steepest.
    good = good && worst < 0.92;
    std::printf("frame %d: red gain %.4f (expected %.4f), blue %.4f (%.4f), error %.2f levels\n", f,
                gains[f * 3], expected[0], gains[f * 3 + 2], expected[2], worst);
  }
  return good;
}
