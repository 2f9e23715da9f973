#pragma once

#include "usercode/prelude/cstdint.hpp"

extern "C" float __nv_fabsf(float);
extern "C" double __nv_fabs(double);

constexpr int abs(int x) { return x < 0 ? -x : x; }
constexpr long labs(long x) { return x < 0 ? -x : x; }
constexpr long long llabs(long long x) { return x < 0 ? -x : x; }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define HEADRACE_DIV(name, T)                                                 \
  struct name##_t {                                                           \
    T quot;                                                                   \
    T rem;                                                                    \
  };                                                                          \
  constexpr name##_t name(T a, T b) {                                         \
    if (b == 0 || b == -1) return {b == 0 ? 0 : static_cast<T>(0ULL - a), 0}; \
    return {a / b, a % b};                                                    \
  }                                                                           \
  namespace std {                                                             \
  using ::name;                                                               \
  using ::name##_t;                                                           \
  }
// NOLINTEND(bugprone-macro-parentheses)
HEADRACE_DIV(div, int)
HEADRACE_DIV(ldiv, long)
HEADRACE_DIV(lldiv, long long)
#undef HEADRACE_DIV

namespace std {

constexpr ldiv_t div(long a, long b) { return ldiv(a, b); }
constexpr lldiv_t div(long long a, long long b) { return lldiv(a, b); }

using ::abs;
using ::labs;
using ::llabs;
constexpr long abs(long x) { return labs(x); }
constexpr long long abs(long long x) { return llabs(x); }
constexpr float abs(float x) {
  if (__builtin_is_constant_evaluated()) return x <= 0 ? 0 - x : x;
  return __nv_fabsf(x);
}
constexpr double abs(double x) {
  if (__builtin_is_constant_evaluated()) return x <= 0 ? 0 - x : x;
  return __nv_fabs(x);
}

}  // namespace std
