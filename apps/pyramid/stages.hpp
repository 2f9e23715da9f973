#pragma once

#include <array>
#include <cstdint>
#include <limits>

namespace pyramid {

template <class T>
using Rgb = std::array<T, 3>;

template <class T>
struct Grey {
  T operator()(auto image) const {
    const Rgb<T> pixel = image();
    return static_cast<T>((77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2] + 128) >> 8);
  }
};

/// The share of the pixels that are no brighter than a value, rounded to the range of T.
template <class T>
struct Share {
  T operator()(auto no_brighter, auto pixels) const {
    constexpr std::int64_t kWhite = std::numeric_limits<T>::max();
    return static_cast<T>(pixels() == 0 ? 0 : (no_brighter() * kWhite + pixels() / 2) / pixels());
  }
};

struct LookUp {
  auto operator()(auto index, auto table) const { return table(int{index()}); }
};

/// The rounded mean of 2 x 2 pixels.
template <class T>
struct Halve {
  T operator()(auto a) const {
    return static_cast<T>((a(0, 0) + a(0, 1) + a(1, 0) + a(1, 1) + 2) >> 2);
  }
};

}  // namespace pyramid
