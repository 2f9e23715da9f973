#pragma once

#include "usercode/prelude/limits.hpp"

namespace std {

enum class endian { little = 1234, big = 4321, native = little };

template <class To, class From>
constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

template <unsigned_integral T>
constexpr int popcount(T x) {
  if (!is_constant_evaluated()) return sizeof(T) == 8 ? __popcll(x) : __popc(unsigned(x));
  int ones = 0;
  for (; x != 0; x &= x - 1) ++ones;
  return ones;
}

template <unsigned_integral T>
constexpr int bit_width(T x) {
  if (!is_constant_evaluated()) return sizeof(T) == 8 ? 64 - __clzll(long(x)) : 32 - __clz(int(x));
  int width = 0;
  for (; x != 0; x >>= 1) ++width;
  return width;
}

template <unsigned_integral T>
constexpr int countl_zero(T x) {
  return numeric_limits<T>::digits - std::bit_width(x);
}
template <unsigned_integral T>
constexpr int countl_one(T x) {
  return std::countl_zero(T(~x));
}
template <unsigned_integral T>
constexpr int countr_zero(T x) {
  return std::popcount(T(~x & (x - 1)));
}
template <unsigned_integral T>
constexpr int countr_one(T x) {
  return std::countr_zero(T(~x));
}
template <unsigned_integral T>
constexpr bool has_single_bit(T x) {
  return std::popcount(x) == 1;
}
template <unsigned_integral T>
constexpr T bit_floor(T x) {
  return x == 0 ? T(0) : T(T(1) << (std::bit_width(x) - 1));
}
template <unsigned_integral T>
constexpr T bit_ceil(T x) {
  return x <= 1 ? T(1) : T(T(1) << std::bit_width(T(x - 1)));
}
template <unsigned_integral T>
constexpr T rotl(T x, int shift) {
  constexpr unsigned kMask = numeric_limits<T>::digits - 1;
  return T(x << (unsigned(shift) & kMask) | x >> (-unsigned(shift) & kMask));
}
template <unsigned_integral T>
constexpr T rotr(T x, int shift) {
  return std::rotl(x, int(-unsigned(shift)));
}

}  // namespace std
