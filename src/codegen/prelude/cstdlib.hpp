#pragma once

#include "codegen/prelude/cstdint.hpp"

extern "C" float __nv_fabsf(float);
extern "C" double __nv_fabs(double);

constexpr int abs(int x) { return x < 0 ? -x : x; }
constexpr long labs(long x) { return x < 0 ? -x : x; }
constexpr long long llabs(long long x) { return x < 0 ? -x : x; }

namespace std {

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
