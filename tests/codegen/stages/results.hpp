// Functors that give a float as an integer, in every way.
#pragma once

#include <array>
#include <cstdint>

#define RESULTS_PAIR \
  { x, x }
#define RESULTS_GIVE(value) return value

namespace results {

using Level = short;
struct Pixel {
  std::array<std::uint8_t, 2> channels;
  Level level;
};
struct Point {
  constexpr Point(int a, int b) : x(a + b) {}
  constexpr Point(float a, float b) : x(a < b ? 1 : 0) {}
  int x;
};

struct Byte {
  std::uint8_t operator()(float x) const {
    return 1 * [&] { return x; }();
  }
};
template <class T>
struct As {
  T operator()(float x) const;
};
template <class T>
T As<T>::operator()(float x) const {
  return x;
}
struct Trailing {
  auto operator()(float x) const -> Level { return x; }
};
struct FromMacro {
  signed char operator()(float x) const { RESULTS_GIVE(x); }
  std::array<std::uint8_t, 2> operator()(float x, int /*tag*/) const { return RESULTS_PAIR; }
};
struct Lists {
  Pixel operator()(float x) const { return {{x, 0}, 0}; }
  auto operator()(float x, int /*tag*/) const { return Pixel{.channels = {0, x}, .level = x}; }
  Point operator()(float x, float y) const { return {x, y}; }
};
struct Emits {
  void operator()(auto out, float x) const { out({{x, x}, 0}); }
};

/// These return references, which no guard may replace by a copy.
struct Refers {
  struct Held {
    const int& n;
  };
  constexpr Held operator()(const int& n) const { return {n}; }
  constexpr auto operator()(const float& x) const -> decltype(x) { return x; }
};
constexpr int kOne = 1;
constexpr float kTwo = 2;
static_assert(&Refers{}(kOne).n == &kOne && &Refers{}(kTwo) == &kTwo);

struct All {
  std::array<long, 10> operator()(auto a) const {
    const float x = a();
    Pixel item{};
    Emits{}([&](const Pixel& given) { item = given; }, x);
    return {Byte{}(x),
            As<int>{}(x),
            Trailing{}(x),
            FromMacro{}(x),
            FromMacro{}(x, 0)[1],
            Lists{}(x).channels[0] + Lists{}(x, x).x,
            Lists{}(x, 0).channels[1],
            Lists{}(x, 0).level,
            item.channels[0],
            item.channels[1]};
  }
};

}  // namespace results
