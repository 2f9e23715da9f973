// Plane k of the processed image is beta * grey + (1 - beta) * k / top + strength * bump, where top
// is the last plane. Pyramids are linear, so only the bumps need a stack of planes: the other terms
// join at the coarsest level and at the finest.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include <headrace/numbers.hpp>

namespace laplacian {

template <class T>
constexpr float kWhite = std::is_integral_v<T> ? std::numeric_limits<T>::max() : 1;
/// Keeps the ratio of a colour to its grey finite.
constexpr float kBlackLevel = 0.01F;

/// From 0 to 1. Whole weights give integer samples the same grey on every device.
template <class T>
struct Grey {
  float operator()(auto grey) const { return static_cast<float>(grey()) * (1 / kWhite<T>); }
  float operator()(auto red, auto green, auto blue) const {
    return static_cast<float>(299 * red() + 587 * green() + 114 * blue()) * (0.001F / kWhite<T>);
  }
};

/// Where a grey lies among the planes, in steps of 1/256.
struct Intensity {
  float top;

  float operator()(auto grey) const {
    return std::floor(std::min(std::max(grey(), 0.0F), 1.0F) * top * 256) / 256;
  }
};

/// d exp(-d^2 / 2), for the distance d from a plane. A GPU has an instruction for exp2.
inline float bump(float intensity, int plane) {
  const float d = intensity - static_cast<float>(plane);
  return d * std::exp2(d * d * (-std::numbers::log2e_v<float> / 2));
}

struct Bump {
  float operator()(auto intensity, auto here) const {
    return bump(intensity(), static_cast<int>(here[0]));
  }
};

/// The weights 1 3 3 1 along the last two axes.
template <int Rank>
struct Down {
  float operator()(auto a) const {
    const auto tap = [&](int y, int x) {
      if constexpr (Rank == 2) {
        return a(y, x);
      } else {
        return a(0, y, x);
      }
    };
    const auto row = [&](int y) { return tap(y, -1) + 3 * (tap(y, 0) + tap(y, 1)) + tap(y, 2); };
    return (row(-1) + 3 * (row(0) + row(1)) + row(2)) / 64;
  }
};

inline float mix(float a, float b, float weight) { return a + weight * (b - a); }

/// Interpolates the 2 x 2 pixels of a coarser level, or of one of its planes.
float up(auto here, auto coarse, auto... plane) {
  const auto weight = [&](int axis) { return (here[axis] & 1) == 0 ? 0.75F : 0.25F; };
  const auto row = [&](int y) {
    return mix(coarse(plane..., y, 0), coarse(plane..., y, 1), weight(1));
  };
  return mix(row(0), row(1), weight(0));
}

/// Interpolates `value(plane)` between the two planes nearest to `grey`.
float blend(float grey, int top, auto value) {
  const float place = grey * static_cast<float>(top);
  // In this form the compiler sees that both planes exist, and drops the test of each read.
  const auto plane = [&](unsigned k, int most) {
    return static_cast<int>(std::min<unsigned>(k, most));
  };
  const int below = plane(headrace::saturate_cast<unsigned>(place), top - 1);
  return mix(value(below), value(plane(below + 1, top)), place - static_cast<float>(below));
}

struct Coarsest {
  float strength;
  float beta;

  float operator()(auto grey, auto bumps) const {
    const auto value = [&](int plane) { return bumps(plane, 0, 0); };
    return (1 - beta) * grey() + strength * blend(grey(), bumps.high(0), value);
  }
};

/// Adds one level's detail to the sum of the coarser ones.
struct Collapse {
  float strength;

  float operator()(auto grey, auto bumps, auto coarse_bumps, auto sum, auto here) const {
    const auto detail = [&](int k) { return bumps(k, 0, 0) - up(here, coarse_bumps, k); };
    return up(here, sum) + strength * blend(grey(), bumps.high(0), detail);
  }
};

/// The last collapse, as a factor on the colours. It computes the two bumps that it needs, so the
/// full-size planes need not be stored.
struct Gain {
  float strength;
  float beta;

  float operator()(auto grey, auto intensity, auto coarse_bumps, auto sum, auto here) const {
    const auto detail = [&](int k) { return bump(intensity(), k) - up(here, coarse_bumps, k); };
    const float added = up(here, sum) + strength * blend(grey(), coarse_bumps.high(0), detail);
    return (beta * grey() + added) / (grey() + kBlackLevel);
  }
};

template <class T>
struct Recolour {
  T operator()(auto sample, auto gain) const {
    const float value = gain() * (static_cast<float>(sample()) + kBlackLevel * kWhite<T>);
    if constexpr (std::is_integral_v<T>) {
      return headrace::saturate_cast<T>(value + 0.5F);
    } else {
      return std::clamp(value, 0.0F, 1.0F);
    }
  }
};

}  // namespace laplacian
