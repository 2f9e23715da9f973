#pragma once

#include <array>
#include <cstdint>

#include <headrace/numbers.hpp>

namespace unsharp {

using Rgb = std::array<std::uint8_t, 3>;
using Colour = std::array<float, 3>;

/// The binomial filter of seven taps, which is close to a Gaussian with a deviation of 1.2.
template <int Dy, int Dx>
struct Blur {
  Colour operator()(auto a) const {
    Colour blurred{};
    for (int c = 0; c < 3; ++c) {
      const auto pair = [&](int i) { return a(-i * Dy, -i * Dx)[c] + a(i * Dy, i * Dx)[c]; };
      blurred[c] = (20 * a(0, 0)[c] + 15 * pair(1) + 6 * pair(2) + pair(3)) * (1.0F / 64);
    }
    return blurred;
  }
};

struct Sharpen {
  float amount;

  Rgb operator()(auto image, auto blurred) const {
    Rgb sharp{};
    for (int c = 0; c < 3; ++c) {
      const float value = image()[c];
      sharp[c] = headrace::saturate_cast<std::uint8_t>(value + amount * (value - blurred()[c]));
    }
    return sharp;
  }
};

}  // namespace unsharp
