// Divisions in every form. `x()` holds a dividend and a divisor.
#pragma once

#include <array>
#include <complex>
#include <cstdlib>
#include <functional>
#include <type_traits>

#define DIVISIONS_ROUNDED_UP(a, b) (((a) + (b)-1) / (b))
#define DIVISIONS_FOUR 4
#if DIVISIONS_ROUNDED_UP(9, DIVISIONS_FOUR) != 3
#error a condition sees the plain macro
#elif DIVISIONS_ROUNDED_UP(8, DIVISIONS_FOUR) != 2
#error and so does a later one
#endif

namespace divisions {

/// Found by neither of its operands.
template <class T>
constexpr std::array<T, 2> operator/(const std::array<T, 2>& a, T b) {
  return {a[0] / b, a[1] / b};
}

struct Length {
  int metres;
  constexpr Length& operator/=(int parts) {
    metres /= parts;
    return *this;
  }
};
template <class Parts>
constexpr Length operator/(Length length, Parts parts) {
  static_assert(std::is_arithmetic_v<Parts>);
  return {length.metres / parts};
}

enum Base { kNone, kTen = 10 };
struct Bits {
  unsigned low : 3, high : 5;
};
constexpr Bits kBits{2, 7};

constexpr int kThree = 3;
constexpr float kHalf = 0.5F;
static_assert(7 / kThree == 2 && 2 * 7 % kThree == 2 && 9 / -kThree * 2 == -6 && 1 / kHalf == 2);
static_assert(-8 / kBits.low == -4 && kBits.high / -kThree == -2 && 25 % kTen == 5);
static_assert(-6 / unsigned{kThree} > 0 && std::is_same_v<decltype(short{} / char{1}), int>);
static_assert(std::is_same_v<decltype(std::complex<float>() / kHalf), std::complex<float>>);
static_assert((Length{7} / kThree).metres == 2);

template <class T>
std::array<long, 4> of_width(long a, long b) {
  T quotient = static_cast<T>(a);
  T rest = quotient;
  const T divisor = static_cast<T>(b);
  return {static_cast<long>(static_cast<T>(quotient / divisor)), static_cast<long>(rest % divisor),
          static_cast<long>(quotient /= divisor), static_cast<long>(rest %= divisor)};
}

struct Widths {
  std::array<std::array<long, 4>, 5> operator()(auto x) const {
    const auto [a, b] = x();
    return {of_width<signed char>(a, b), of_width<unsigned short>(a, b), of_width<int>(a, b),
            of_width<unsigned>(a, b), of_width<long>(a, b)};
  }
};

struct Forms {
  std::array<long, 11> operator()(auto x) const {
    const auto a = static_cast<int>(x()[0]);
    const auto b = static_cast<int>(x()[1]);
    Bits bits{0, 21};
    bits.high /= b;
    Length length{a};
    length /= b;
    return {(std::array{a, 0} / b)[0],
            (Length{a} / b).metres,
            length.metres,
            std::divides<>()(a, b),
            std::div(a, b).quot,
            std::modulus<int>()(a, b),
            std::div(x()[0], x()[1]).rem,
            DIVISIONS_ROUNDED_UP(20, b),
            bits.high,
            a / (b == 0 ? kNone : kTen),
            static_cast<float>(a) / b > 1e30F};
  }
};

}  // namespace divisions
