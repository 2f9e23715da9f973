// The host compiles this against libstdc++ and NVRTC against the prelude, so each static_assert
// holds the two to one answer.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>
#include <numbers>
#include <numeric>
#include <tuple>
#include <type_traits>
#include <utility>

#include <headrace/numbers.hpp>

namespace stages {

template <class Expected>
constexpr bool is(auto value) {
  return std::is_same_v<Expected, decltype(value)>;
}
template <class T>
using Limits = std::numeric_limits<T>;

static_assert(std::same_as<std::int64_t, long> && std::same_as<std::int8_t, signed char>);
static_assert(std::same_as<decltype(std::sqrt(2)), double>);
static_assert(std::same_as<decltype(std::sqrt(headrace::half())), float>);
static_assert(std::same_as<decltype(std::pow(2.F, 2)), double>);
static_assert(std::same_as<decltype(std::fmax(2.F, 2.F)), float>);
static_assert(std::same_as<decltype(std::lround(2.F)), long>);
static_assert(std::same_as<decltype(std::abs(short{})), int>);
static_assert(std::same_as<std::common_type_t<char, short, float>, float>);
static_assert(std::same_as<std::make_unsigned_t<long long>, unsigned long long>);
static_assert(std::same_as<std::decay_t<const int (&)[2]>, const int*>);
static_assert(std::is_signed_v<float> && std::is_unsigned_v<bool> && !std::is_signed_v<int*>);
static_assert(std::same_as<std::make_index_sequence<5>, std::index_sequence<0, 1, 2, 3, 4>>);

static_assert(sizeof(std::array<std::uint8_t, 3>) == 3 && alignof(std::complex<float>) == 4);
static_assert(sizeof(std::tuple<char, int, char>) == 12 && sizeof(std::pair<char, double>) == 16);
static_assert(std::is_trivially_copyable_v<std::array<std::complex<double>, 2>>);

static_assert(Limits<int>::min() == INT_MIN && Limits<std::uint64_t>::max() == UINT64_MAX);
static_assert(Limits<std::int8_t>::lowest() == -128 && Limits<short>::digits10 == 4);
static_assert(Limits<float>::max() == FLT_MAX && Limits<float>::min() == FLT_MIN);
static_assert(Limits<double>::epsilon() == DBL_EPSILON && Limits<double>::lowest() == -DBL_MAX);
static_assert(std::bit_cast<std::uint64_t>(std::numbers::pi) == 0x4009'21FB'5444'2D18);
static_assert(std::numbers::sqrt2 == M_SQRT2 && is<float>(std::numbers::e_v<float>));

static_assert(std::popcount(0xF1U) == 5 && std::countl_zero(std::uint8_t{3}) == 6);
static_assert(std::countr_zero(std::uint16_t{0}) == 16 && std::countr_one(7UL) == 3);
static_assert(std::bit_ceil(5U) == 8 && std::bit_floor(5U) == 4);
static_assert(std::rotl(std::uint8_t{0x81}, 1) == 3 && std::rotr(1U, 1) == 0x8000'0000);

static_assert(std::min({3, 1, 2}) == 1 && std::max({3, 4, 2}) == 4 && std::clamp(9, 0, 5) == 5);
static_assert(std::max(1, 2, std::greater<>()) == 1 && std::lerp(1.F, 3.F, 0.5F) == 2);
static_assert(std::array{1, 2} < std::array{1, 3} && std::to_array({1, 2}) == std::array{1, 2});
static_assert(std::tuple(1, 2.5) < std::tuple(1, 3.0) && std::pair(2, 0) >= std::pair(1, 5));
static_assert(std::apply([](int a, int b) { return a - b; }, std::array{5, 3}) == 2);
#ifndef __clang__  // which cannot evaluate libstdc++'s complex arithmetic
static_assert(std::complex(1., 2.) * std::complex(3., 4.) == std::complex(-5., 10.));
static_assert(std::complex(-10., 20.) / std::complex(2., 4.) == std::complex(3., 4.));
static_assert(std::complex(8., 6.) / std::complex(4., 2.) == std::complex(11., 2.) / 5.);
#endif

struct Plain {
  int a, b;
};
struct Bound {
  template <std::size_t I>
  constexpr int get() const {
    return I + 1;
  }
};

}  // namespace stages

template <>
struct std::tuple_size<stages::Bound> : std::integral_constant<std::size_t, 2> {};
template <std::size_t I>
struct std::tuple_element<I, stages::Bound> : std::type_identity<int> {};

namespace stages {

constexpr std::array<int, 8> bindings(int n) {
  const auto [a, b] = std::array{n, 2};
  auto [c, d] = std::make_pair(3, 4.0);
  const auto& [e, f, g] = std::make_tuple(char{5}, 6, 7L);
  const auto [h, i] = Plain{8, 9};
  const auto [j, k] = Bound{};
  int x = 0;
  int y = 0;
  std::tie(x, std::ignore, y) = std::tuple(1, 2, 3);
  std::tie(x, y) = std::pair(y, x + 0);
  const auto [low, high] = std::minmax(x, n);
  return {a + b, c + int(d), e + f + int(g), h + i, j + k, x, low, high};
}
static_assert(bindings(9) == std::array{11, 7, 18, 17, 3, 3, 3, 9});

constexpr std::array<long, 6> algorithms(int n) {
  std::array<int, 5> v{4, n, 7, 1, 4};
  const auto largest = std::max_element(v.begin(), v.end()) - v.begin();
  std::sort(v.begin(), v.end());
  const auto place = std::upper_bound(v.begin(), v.end(), 4) - v.begin();
  std::reverse(std::begin(v), std::end(v));
  return {largest,
          place,
          v[1],
          std::accumulate(v.begin(), v.end(), 0),
          std::count(v.begin(), v.end(), 4),
          std::all_of(v.begin(), v.end(), [](int x) { return x > 0; })};
}
static_assert(algorithms(5) == std::array<long, 6>{2, 3, 5, 21, 2, 1});

struct Integers {
  auto operator()(auto read) const {
    const int n = read();
    assert(n > -1000);
    const auto u = static_cast<std::uint32_t>(n);
    std::array<long, 22> out{std::popcount(u),
                             std::countl_zero(u),
                             std::countr_zero(u),
                             std::countl_zero(std::uint64_t{u}),
                             std::popcount(~std::uint64_t{u}),
                             std::countl_one(static_cast<std::uint8_t>(u)),
                             std::rotl(u, n),
                             std::abs(n)};
    const auto bound = bindings(n);
    const auto searched = algorithms(n);
    std::copy(searched.begin(), searched.end(), std::copy(bound.begin(), bound.end(), &out[8]));
    return out;
  }
};

template <class T>
struct Reals {
  auto operator()(auto read) const {
    using namespace std::complex_literals;
    const T x = read();
    const T y = 1.5;
    int exponent = 0;
    T whole = 0;
    T copied = 0;
    std::memcpy(&copied, &x, sizeof(T));
    const T mantissa = std::frexp(y + 8, &exponent);
    const T fraction = std::modf(x, &whole);
    const std::complex<T> z(std::isfinite(x) ? x : 1, y);
    auto w = std::exp(z) / z + std::sqrt(z) * std::conj(z) - std::pow(z, 3) + std::log(z);
    w *= std::sin(z) + std::cos(z) + std::polar(y, y) + std::complex<T>(2.0i);
    return std::to_array<double>({std::sin(x),
                                  std::cos(x),
                                  std::tan(x),
                                  std::asin(x),
                                  std::acos(x),
                                  std::atan(x),
                                  std::sinh(x),
                                  std::cosh(x),
                                  std::tanh(x),
                                  std::asinh(x),
                                  std::acosh(x),
                                  std::atanh(x),
                                  std::exp(x),
                                  std::exp2(x),
                                  std::expm1(x),
                                  std::log(x),
                                  std::log2(x),
                                  std::log10(x),
                                  std::log1p(x),
                                  std::logb(x),
                                  std::sqrt(x),
                                  std::cbrt(x),
                                  std::erf(x),
                                  std::erfc(x),
                                  std::tgamma(y),
                                  std::lgamma(y),
                                  std::floor(x),
                                  std::ceil(x),
                                  std::round(x),
                                  std::trunc(x),
                                  std::rint(x),
                                  std::nearbyint(x),
                                  std::abs(x),
                                  std::fabs(x),
                                  std::atan2(x, y),
                                  std::pow(y, x),
                                  std::pow(x, 2),
                                  std::fmod(x, y),
                                  std::remainder(x, y),
                                  std::fmin(x, y),
                                  std::fmax(x, 0),
                                  std::fdim(x, y),
                                  std::hypot(x, y),
                                  std::hypot(z.real(), y, y),
                                  std::copysign(y, x),
                                  std::nextafter(x, y),
                                  std::fma(x, y, y),
                                  std::ldexp(x, 3),
                                  std::scalbn(x, -2),
                                  std::lerp(y, z.real(), T(0.25)),
                                  std::min(x, y),
                                  std::max(x, y),
                                  std::clamp(x, -y, y),
                                  mantissa,
                                  T(exponent),
                                  fraction,
                                  whole,
                                  copied,
                                  T(std::ilogb(y)),
                                  T(std::lround(z.real())),
                                  T(std::lrint(z.real())),
                                  T(std::isnan(x)),
                                  T(std::isinf(x)),
                                  T(std::isnormal(x)),
                                  T(std::signbit(x)),
                                  sqrtf(2),
                                  ::exp(1.0),
                                  std::abs(z),
                                  std::arg(z),
                                  std::norm(z),
                                  std::abs(w),
                                  std::arg(w),
                                  std::abs(std::complex<T>(x, x) * std::complex<T>(y, 0)),
                                  std::abs(std::complex<T>(x, x) / std::complex<T>(y, 0)),
                                  std::abs(z / std::complex<T>(x, x))});
  }
};

struct MedianOfNine {
  float operator()(auto read) const {
    std::array<float, 9> window{};
    for (int i = 0; i < 9; ++i) window[i] = std::abs(read() - static_cast<float>(i));
    std::nth_element(window.begin(), window.begin() + 4, window.end());
    return std::max({window[4], 0.F, read()});
  }
};

}  // namespace stages
