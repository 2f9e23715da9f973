#pragma once

#include "usercode/prelude/type_traits.hpp"

namespace std {

template <class T>
struct numeric_limits {
  static constexpr bool is_specialized = false;
};

template <integral T>
struct numeric_limits<T> {
  static constexpr bool is_specialized = true;
  static constexpr bool is_integer = true;
  static constexpr bool is_exact = true;
  static constexpr bool is_iec559 = false;
  static constexpr bool is_signed = is_signed_v<T>;
  static constexpr bool has_infinity = false;
  static constexpr bool has_quiet_NaN = false;
  static constexpr int radix = 2;
  static constexpr int digits = prelude::kIsAnyOf<T, bool> ? 1 : 8 * int{sizeof(T)} - is_signed;
  static constexpr int digits10 = digits * 643 / 2136;

  static constexpr T max() { return static_cast<T>(~0ULL >> (64 - digits)); }
  static constexpr T min() { return is_signed ? static_cast<T>(-1 - max()) : T(); }
  static constexpr T lowest() { return min(); }
  static constexpr T epsilon() { return T(); }
  static constexpr T infinity() { return T(); }
  static constexpr T quiet_NaN() { return T(); }
};

template <floating_point T>
struct numeric_limits<T> {
 private:
  static constexpr bool kSingle = sizeof(T) == 4;
  static constexpr remove_cv_t<T> from_bits(uint32_t single, uint64_t wide) {
    if constexpr (kSingle) {
      return __builtin_bit_cast(float, single);
    } else {
      return __builtin_bit_cast(double, wide);
    }
  }

 public:
  static constexpr bool is_specialized = true;
  static constexpr bool is_integer = false;
  static constexpr bool is_exact = false;
  static constexpr bool is_iec559 = true;
  static constexpr bool is_signed = true;
  static constexpr bool has_infinity = true;
  static constexpr bool has_quiet_NaN = true;
  static constexpr int radix = 2;
  static constexpr int digits = kSingle ? 24 : 53;
  static constexpr int digits10 = kSingle ? 6 : 15;
  static constexpr int max_digits10 = kSingle ? 9 : 17;
  static constexpr int min_exponent = kSingle ? -125 : -1021;
  static constexpr int max_exponent = kSingle ? 128 : 1024;

  static constexpr T max() { return from_bits(0x7F7F'FFFF, 0x7FEF'FFFF'FFFF'FFFF); }
  static constexpr T min() { return from_bits(0x0080'0000, 0x0010'0000'0000'0000); }
  static constexpr T denorm_min() { return from_bits(1, 1); }
  static constexpr T lowest() { return -max(); }
  static constexpr T epsilon() { return static_cast<T>(kSingle ? 0x1p-23 : 0x1p-52); }
  static constexpr T infinity() { return from_bits(0x7F80'0000, 0x7FF0'0000'0000'0000); }
  static constexpr T quiet_NaN() { return from_bits(0x7FC0'0000, 0x7FF8'0000'0000'0000); }
};

}  // namespace std
