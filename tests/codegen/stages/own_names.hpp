// Names that CUDA or Headrace also has, in the global namespace, and tables indexed at run time.
#pragma once

#include <algorithm>
#include <cmath>

struct float3 {
  float x, y, z;
};
struct dim3 {
  int side;
};
struct Type0 {
  int warpSize;
};
using uint = unsigned;
inline constexpr int threadIdx = 7;

inline float3 make_float3(float all) { return {all, all, all}; }
inline float3 sqrt(float3 v) { return {float(sqrt(double{v.x})), sqrtf(v.y), std::sqrt(v.z)}; }
inline float norm(float3 v) { return v.x + v.y + v.z; }
inline float lerp(float a, float b, float t) { return a + t * (b - a); }
inline float rsqrt(float x) { return x + 1; }

// Wrong on purpose, so that a call that reached CUDA's would show.
template <class T>
T min(T a, T b) {
  return a + b;
}
inline float max(float a, float b) { return a * b; }

constexpr float kOwnTable[] = {10, 20, 30};

struct OwnNames {
  static constexpr int kMemberTable[] = {100, 200, 300};

  float3 operator()(auto x) const {
    const uint i = x();
    return {::norm(sqrt(make_float3(16))) + ::min(1, 2) + std::min(1, 2) + max(2.F, 3.F),
            lerp(0, 8, 0.5F) + rsqrt(4.F) + threadIdx + dim3{2}.side + Type0{1}.warpSize,
            kOwnTable[i] + kMemberTable[i]};
  }
};
