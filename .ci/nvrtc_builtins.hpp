// What NVRTC declares by itself, so that clang-tidy can read device headers as plain C++.
#pragma once

#define __global__
#define __shared__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

using size_t = decltype(sizeof(0));
using ptrdiff_t = long;

struct uint2 {
  unsigned x, y;
};
struct uint4 {
  unsigned x, y, z, w;
};
extern const uint4 threadIdx, blockIdx, blockDim, gridDim;

void* memcpy(void* to, const void* from, size_t bytes);
void* memset(void* to, int value, size_t bytes);
void __syncthreads();
void __syncwarp(unsigned mask = ~0U);
unsigned __shfl_sync(unsigned mask, unsigned word, int lane);
unsigned __shfl_up_sync(unsigned mask, unsigned word, int lanes);
unsigned __shfl_down_sync(unsigned mask, unsigned word, int lanes);
bool __isGlobal(const void* address) __attribute__((const));
unsigned __byte_perm(unsigned low, unsigned high, unsigned selector);
void* __cvta_global_to_generic(size_t address);
size_t __cvta_generic_to_global(const void* address);
size_t __cvta_generic_to_shared(const void* address);
float __fmul_rn(float a, float b);
float __fmaf_rn(float a, float b, float c);
int __popc(unsigned x);
int __popcll(unsigned long long x);
unsigned atomicAdd(unsigned* address, unsigned value);
unsigned long long atomicAdd(unsigned long long* address, unsigned long long value);
double atomicAdd(double* address, double value);
unsigned atomicCAS(unsigned* address, unsigned expected, unsigned desired);
unsigned long long atomicCAS(unsigned long long* address, unsigned long long expected,
                             unsigned long long desired);
int __syncthreads_or(int vote);
unsigned __ballot_sync(unsigned mask, int vote);
void __nanosleep(unsigned nanoseconds);
long long atomicMax(long long* address, long long value);
int __clz(int x);
int __clzll(long long x);
template <class T>
T __ldca(const T* address);

namespace std {

template <class T>
    constexpr __remove_reference_t(T) && move(T&& value) {
  return static_cast<__remove_reference_t(T) &&>(value);
}
template <class T>
constexpr T&& forward(__remove_reference_t(T) & value) {
  return static_cast<T&&>(value);
}

template <class T>
class initializer_list {
  const T* first_;
  size_t size_;

 public:
  constexpr const T* begin() const { return first_; }
  constexpr const T* end() const { return first_ + size_; }
};

}  // namespace std
