// half, bfloat16 and saturate_cast. A stage header may include this one.
// It is compiled for the GPU too, so it includes nothing.
#pragma once

namespace headrace {

class half;
class bfloat16;

namespace detail {

template <class T>
concept BuiltInNumber = !__is_class(T) && !__is_enum(T) && requires(T x) {
  x * 1.0F;
};
template <class T>
concept Integer = BuiltInNumber<T> && requires(T x) {
  x % 2;
};

template <class T>
inline constexpr bool kIsFloat16 = false;
template <>
inline constexpr bool kIsFloat16<half> = true;
template <>
inline constexpr bool kIsFloat16<bfloat16> = true;

template <class T>
concept Number = BuiltInNumber<T> || kIsFloat16<T>;

constexpr unsigned bits_of(float x) { return __builtin_bit_cast(unsigned, x); }
constexpr float float_from(unsigned bits) { return __builtin_bit_cast(float, bits); }

/// GCC does not vectorise a `?:` that has floating-point work in one arm.
constexpr unsigned choose(bool condition, unsigned yes, unsigned no) {
  const unsigned mask = 0U - static_cast<unsigned>(condition);
  return (yes & mask) | (no & ~mask);
}

/// Rounds an inexact result to an odd float, so that rounding it again to 16 bits is correct.
template <Number T>
constexpr float round_to_odd(T x) {
  if constexpr (sizeof(T) <= 2 || (sizeof(T) == 4 && !Integer<T>)) {
    return static_cast<float>(x);
  } else if constexpr (Integer<T>) {
    // A double holds 53 bits. Of those beyond, it only matters whether any is set.
    const bool wide = x / (1LL << 53) != 0 && x % 2048 != 0;
    return round_to_odd(static_cast<double>(wide ? (x & ~T(2047)) | 2048 : x));
  } else {
    const auto nearest = static_cast<float>(x);
    if (!(nearest < x || nearest > x)) return nearest;
    const bool rounded_outward = (nearest > x) == (x > 0);
    return float_from((bits_of(nearest) - (rounded_outward ? 1 : 0)) | 1);
  }
}

#ifdef __CUDACC_RTC__
namespace ptx {

inline unsigned short to_half(float x) {
  unsigned short bits = 0;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

inline unsigned short to_bfloat16(float x) {
  unsigned short bits = 0;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

inline float from_half(unsigned short bits) {
  float x = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

/// These instructions clamp, and turn NaN into 0.
template <class T>
T truncate(float x) {
  constexpr bool kSigned = T(-1) < T(0);
  int word = 0;
  if constexpr (sizeof(T) == 1 && kSigned) asm("cvt.rzi.s8.f32 %0, %1;" : "=r"(word) : "f"(x));
  if constexpr (sizeof(T) == 1 && !kSigned) asm("cvt.rzi.u8.f32 %0, %1;" : "=r"(word) : "f"(x));
  if constexpr (sizeof(T) == 2 && kSigned) asm("cvt.rzi.s16.f32 %0, %1;" : "=r"(word) : "f"(x));
  if constexpr (sizeof(T) == 2 && !kSigned) asm("cvt.rzi.u16.f32 %0, %1;" : "=r"(word) : "f"(x));
  if constexpr (sizeof(T) == 4 && kSigned) asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(word) : "f"(x));
  if constexpr (sizeof(T) == 4 && !kSigned) asm("cvt.rzi.u32.f32 %0, %1;" : "=r"(word) : "f"(x));
  return static_cast<T>(word);
}

}  // namespace ptx
#endif

inline constexpr unsigned kFloatInfinity = 0x7F80'0000;
inline constexpr unsigned kFloatMagnitude = 0x7FFF'FFFF;
inline constexpr unsigned short kNan16 = 0x7FFF;      // what the GPU gives, in both formats
inline constexpr unsigned kHalfRebias = 112U << 23U;  // float's exponent bias less half's

constexpr unsigned short to_half(float x) {
#ifdef __CUDACC_RTC__
  if (!__builtin_is_constant_evaluated()) return ptx::to_half(x);
#endif
  const unsigned sign = (bits_of(x) >> 16U) & 0x8000U;
  const unsigned magnitude = bits_of(x) & kFloatMagnitude;
  // Floats near 0.5 are spaced as subnormal halves are, so the addition does the rounding.
  const unsigned subnormal = bits_of(float_from(magnitude) + 0.5F) - bits_of(0.5F);
  const unsigned normal = (magnitude - kHalfRebias + 0xFFFU + ((magnitude >> 13U) & 1U)) >> 13U;
  unsigned bits = choose(magnitude < bits_of(0x1p-14F), subnormal, normal);
  bits = choose(magnitude < bits_of(65536.0F), bits, 0x7C00U);
  return static_cast<unsigned short>(choose(magnitude > kFloatInfinity, kNan16, sign | bits));
}

constexpr float from_half(unsigned short bits) {
#ifdef __CUDACC_RTC__
  if (!__builtin_is_constant_evaluated()) return ptx::from_half(bits);
#endif
  const unsigned magnitude = bits & 0x7FFFU;
  const unsigned subnormal = bits_of(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
  const unsigned normal = (magnitude << 13U) + (magnitude < 0x7C00U ? 1 : 2) * kHalfRebias;
  return float_from((bits & 0x8000U) << 16U | choose(magnitude < 0x400U, subnormal, normal));
}

constexpr unsigned short to_bfloat16(float x) {
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
  if (!__builtin_is_constant_evaluated()) return ptx::to_bfloat16(x);
#endif
  const unsigned bits = bits_of(x);
  if ((bits & kFloatMagnitude) > kFloatInfinity) return kNan16;
  return static_cast<unsigned short>((bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U);
}

}  // namespace detail

/// IEEE binary16, for storage: arithmetic on it is done in float. Rounds to nearest, ties to even.
class half {
 public:
  half() = default;
  template <detail::Number T>
  constexpr half(T x) : bits_(detail::to_half(detail::round_to_odd(x))) {}
  constexpr operator float() const { return detail::from_half(bits_); }

 private:
  unsigned short bits_;
};

/// The upper 16 bits of a float. Otherwise like `half`.
class bfloat16 {
 public:
  bfloat16() = default;
  template <detail::Number T>
  constexpr bfloat16(T x) : bits_(detail::to_bfloat16(detail::round_to_odd(x))) {}
  constexpr operator float() const { return detail::float_from(unsigned{bits_} << 16U); }

 private:
  unsigned short bits_;
};

namespace detail {

/// The largest finite value.
template <class T>
constexpr auto highest() {
  if constexpr (Integer<T>) {
    return static_cast<T>(~0ULL >> (64 - 8 * sizeof(T) + (T(-1) < T(0) ? 1 : 0)));
  } else if constexpr (sizeof(T) == 2) {
    return T(65536.0F) == 65536.0F ? 0x1.FEp127F : 65504.0F;
  } else if constexpr (sizeof(T) == 4) {
    return 0x1.FFFFFEp127F;
  } else {
    return 0x1.FFFFFFFFFFFFFp1023;
  }
}

template <Integer T>
constexpr T lowest() {
  return T(-1) < T(0) ? static_cast<T>(-1 - highest<T>()) : T(0);
}

template <Integer T, Integer From>
constexpr T saturate_integer(From x) {
  constexpr auto kHigh = static_cast<unsigned long long>(highest<T>());
  constexpr auto kLow = static_cast<long long>(lowest<T>());
  if constexpr (static_cast<unsigned long long>(highest<From>()) > kHigh) {
    x = x < static_cast<From>(kHigh) ? x : static_cast<From>(kHigh);
  }
  if constexpr (static_cast<long long>(lowest<From>()) < kLow) {
    x = x > static_cast<From>(kLow) ? x : static_cast<From>(kLow);
  }
  return static_cast<T>(x);
}

template <Integer T, class From>
constexpr T saturate_float(From x) {
#ifdef __CUDACC_RTC__
  if constexpr (sizeof(From) == 4 && sizeof(T) <= 4) {
    if (!__builtin_is_constant_evaluated()) return ptx::truncate<T>(x);
  }
#endif
  constexpr auto kLow = static_cast<From>(lowest<T>());
  constexpr auto kPastHigh = 2 * static_cast<From>((highest<T>() >> 1) + 1);
  if constexpr (sizeof(From) == 4 && sizeof(T) <= 4) {
    const unsigned within = choose(x > kLow, choose(x < kPastHigh, bits_of(x), 0), 0);
    auto word = static_cast<unsigned>(static_cast<T>(float_from(within)));
    word = choose(x <= kLow, static_cast<unsigned>(lowest<T>()), word);
    return static_cast<T>(choose(x >= kPastHigh, static_cast<unsigned>(highest<T>()), word));
  } else {
    if (x >= kPastHigh) return highest<T>();
    if (x > kLow) return static_cast<T>(x);
    return x <= kLow ? lowest<T>() : T(0);
  }
}

}  // namespace detail

/// Converts `x`, clamped to the finite range of `T`. NaN gives 0; integers are got by truncation.
template <detail::Number T, detail::Number From>
constexpr T saturate_cast(From x) {
  if constexpr (detail::Integer<T>) {
    static_assert(T(2) != T(1), "saturate_cast<bool>: write the comparison instead");
    if constexpr (detail::Integer<From>) {
      return detail::saturate_integer<T>(+x);
    } else {
      return detail::saturate_float<T>(+x);
    }
  } else {
    constexpr auto kHigh = detail::highest<T>();
    const auto value = x * decltype(kHigh){1};
    if (value > kHigh) return T(kHigh);
    if (value >= -kHigh) return T(x);
    return value < -kHigh ? T(-kHigh) : T(0);
  }
}

}  // namespace headrace
