// The functions call libdevice, NVIDIA's math library, as CUDA's own do. Those cannot be used:
// their names are hidden here, and their overloads differ from the host's.
#pragma once

#include "usercode/prelude/algorithm.hpp"
#include "usercode/prelude/limits.hpp"

#define INFINITY (__builtin_bit_cast(float, 0x7F800000U))
#define NAN (__builtin_bit_cast(float, 0x7FC00000U))
#define HUGE_VALF INFINITY
#define HUGE_VAL (static_cast<double>(INFINITY))
#define M_E 2.718281828459045235
#define M_LOG2E 1.442695040888963407
#define M_LOG10E 0.434294481903251828
#define M_LN2 0.693147180559945309
#define M_LN10 2.302585092994045684
#define M_PI 3.141592653589793238
#define M_PI_2 1.570796326794896619
#define M_PI_4 0.785398163397448310
#define M_1_PI 0.318309886183790672
#define M_2_PI 0.636619772367581343
#define M_2_SQRTPI 1.128379167095512574
#define M_SQRT2 1.414213562373095049
#define M_SQRT1_2 0.707106781186547524

namespace std::prelude {

template <class T>
concept Arithmetic = is_arithmetic_v<T>;

}  // namespace std::prelude

// A name is pasted onto `__nv_` before it is passed on, as passing it applies the renaming.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, types and lists
#define HEADRACE_C_FUNCTION(Result, name, libdevice, parameters, arguments) \
  extern "C" Result libdevice parameters;                                   \
  inline Result name parameters { return libdevice arguments; }             \
  namespace std {                                                           \
  using ::name;                                                             \
  }

#define HEADRACE_UNARY_TO(Single, Double, name, namef, libdevice)  \
  HEADRACE_C_FUNCTION(Double, name, libdevice, (double x), (x))    \
  HEADRACE_C_FUNCTION(Single, namef, libdevice##f, (float x), (x)) \
  namespace std {                                                  \
  inline Single name(float x) { return namef(x); }                 \
  template <integral T>                                            \
  Double name(T x) {                                               \
    return libdevice(static_cast<double>(x));                      \
  }                                                                \
  }
#define HEADRACE_UNARY(name) HEADRACE_UNARY_TO(float, double, name, name##f, __nv_##name)
#define HEADRACE_TO_INTEGER(Result, name) \
  HEADRACE_UNARY_TO(Result, Result, name, name##f, __nv_##name)

#define HEADRACE_BINARY(name)                                                     \
  HEADRACE_C_FUNCTION(double, name, __nv_##name, (double x, double y), (x, y))    \
  HEADRACE_C_FUNCTION(float, name##f, __nv_##name##f, (float x, float y), (x, y)) \
  namespace std {                                                                 \
  inline float name(float x, float y) { return name##f(x, y); }                   \
  template <prelude::Arithmetic X, prelude::Arithmetic Y>                         \
  double name(X x, Y y) {                                                         \
    return __nv_##name(static_cast<double>(x), static_cast<double>(y));           \
  }                                                                               \
  }

#define HEADRACE_WITH_SECOND(name, Single, Double)                                 \
  HEADRACE_C_FUNCTION(double, name, __nv_##name, (double x, Double y), (x, y))     \
  HEADRACE_C_FUNCTION(float, name##f, __nv_##name##f, (float x, Single y), (x, y)) \
  namespace std {                                                                  \
  inline float name(float x, Single y) { return name##f(x, y); }                   \
  template <integral T>                                                            \
  double name(T x, Double y) {                                                     \
    return __nv_##name(static_cast<double>(x), y);                                 \
  }                                                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

HEADRACE_UNARY(acos)
HEADRACE_UNARY(acosh)
HEADRACE_UNARY(asin)
HEADRACE_UNARY(asinh)
HEADRACE_UNARY(atan)
HEADRACE_UNARY(atanh)
HEADRACE_UNARY(cbrt)
HEADRACE_UNARY(ceil)
HEADRACE_UNARY(cos)
HEADRACE_UNARY(cosh)
HEADRACE_UNARY(erf)
HEADRACE_UNARY(erfc)
HEADRACE_UNARY(exp)
HEADRACE_UNARY(exp2)
HEADRACE_UNARY(expm1)
HEADRACE_UNARY(fabs)
HEADRACE_UNARY(floor)
HEADRACE_UNARY(lgamma)
HEADRACE_UNARY(log)
HEADRACE_UNARY(log10)
HEADRACE_UNARY(log1p)
HEADRACE_UNARY(log2)
HEADRACE_UNARY(logb)
HEADRACE_UNARY(nearbyint)
HEADRACE_UNARY(rint)
HEADRACE_UNARY(round)
HEADRACE_UNARY(sin)
HEADRACE_UNARY(sinh)
HEADRACE_UNARY(sqrt)
HEADRACE_UNARY(tan)
HEADRACE_UNARY(tanh)
HEADRACE_UNARY(tgamma)
HEADRACE_UNARY(trunc)
HEADRACE_BINARY(atan2)
HEADRACE_BINARY(copysign)
HEADRACE_BINARY(fdim)
HEADRACE_BINARY(fmax)
HEADRACE_BINARY(fmin)
HEADRACE_BINARY(fmod)
HEADRACE_BINARY(hypot)
HEADRACE_BINARY(nextafter)
HEADRACE_BINARY(pow)
HEADRACE_BINARY(remainder)
HEADRACE_TO_INTEGER(int, ilogb)
HEADRACE_TO_INTEGER(long long, llrint)
HEADRACE_TO_INTEGER(long long, llround)
HEADRACE_WITH_SECOND(frexp, int*, int*)
HEADRACE_WITH_SECOND(ldexp, int, int)
HEADRACE_WITH_SECOND(modf, float*, double*)
HEADRACE_WITH_SECOND(scalbn, int, int)
HEADRACE_C_FUNCTION(double, fma, __nv_fma, (double x, double y, double z), (x, y, z))
HEADRACE_C_FUNCTION(float, fmaf, __nv_fmaf, (float x, float y, float z), (x, y, z))

// Extensions of the C library that <cmath> shows on Linux.
HEADRACE_UNARY(exp10)
HEADRACE_UNARY(j0)
HEADRACE_UNARY(j1)
HEADRACE_UNARY(y0)
HEADRACE_UNARY(y1)
HEADRACE_C_FUNCTION(void, sincos, __nv_sincos, (double x, double* s, double* c), (x, s, c))
HEADRACE_C_FUNCTION(void, sincosf, __nv_sincosf, (float x, float* s, float* c), (x, s, c))

#undef HEADRACE_C_FUNCTION
#undef HEADRACE_UNARY_TO
#undef HEADRACE_UNARY
#undef HEADRACE_TO_INTEGER
#undef HEADRACE_BINARY
#undef HEADRACE_WITH_SECOND

inline long lrint(double x) { return llrint(x); }
inline long lrintf(float x) { return llrintf(x); }
inline long lround(double x) { return llround(x); }
inline long lroundf(float x) { return llroundf(x); }

namespace std {
namespace prelude {

/// The type in which a function of mixed arguments works.
template <class... Types>
using Promoted = conditional_t<(is_same_v<Types, float> && ...), float, double>;

}  // namespace prelude

using ::lrint;
using ::lrintf;
using ::lround;
using ::lroundf;
inline long lrint(float x) { return lrintf(x); }
inline long lround(float x) { return lroundf(x); }
long lrint(integral auto x) { return static_cast<long>(x); }
long lround(integral auto x) { return static_cast<long>(x); }

inline float fma(float x, float y, float z) { return fmaf(x, y, z); }
template <prelude::Arithmetic X, prelude::Arithmetic Y, prelude::Arithmetic Z>
double fma(X x, Y y, Z z) {
  return __nv_fma(x, y, z);
}

template <class X, class Y, class Z, class T = prelude::Promoted<X, Y, Z>>
T hypot(X x, Y y, Z z) {
  return std::hypot(std::hypot(T(x), T(y)), T(z));
}

// Exact at both ends and monotonic, as the standard requires.
template <prelude::Arithmetic A, prelude::Arithmetic B, prelude::Arithmetic S,
          class T = prelude::Promoted<A, B, S>>
constexpr T lerp(A from, B to, S share) {
  const T a = from;
  const T b = to;
  const T t = share;
  if ((a <= 0 && b >= 0) || (a >= 0 && b <= 0)) return t * b + (1 - t) * a;
  if (t == 1) return b;
  const T x = a + t * (b - a);
  return (t > 1) == (b > a) ? std::max(b, x) : std::min(b, x);
}

// Unary plus turns a half into a float.
template <class X, class T = prelude::Promoted<decltype(+declval<X>())>>
constexpr bool isnan(X x) {
  return !(std::abs(T(x)) >= 0);
}
template <class X, class T = prelude::Promoted<decltype(+declval<X>())>>
constexpr bool isinf(X x) {
  return std::abs(T(x)) > numeric_limits<T>::max();
}
template <class X, class T = prelude::Promoted<decltype(+declval<X>())>>
constexpr bool isfinite(X x) {
  return std::abs(T(x)) <= numeric_limits<T>::max();
}
template <class X, class T = prelude::Promoted<decltype(+declval<X>())>>
constexpr bool isnormal(X x) {
  return std::isfinite(x) && std::abs(T(x)) >= numeric_limits<T>::min();
}
template <class X, class T = prelude::Promoted<decltype(+declval<X>())>>
constexpr bool signbit(X x) {
  return __builtin_bit_cast(conditional_t<sizeof(T) == 4, int, long>, T(x)) < 0;
}

}  // namespace std
