// What every CPU kernel uses: plain memory, and hints for the vectoriser.
#pragma once

#include "codegen/kernels/cpu_math.hpp"
#include "codegen/kernels/tasks.hpp"

// A row's iterations are independent, whatever its pointers look like.
#ifdef __clang__
#define HEADRACE_VECTORISE _Pragma("clang loop vectorize(assume_safety)")
#define HEADRACE_KEEP_LOOP _Pragma("clang loop unroll(disable)")
#define HEADRACE_UNROLL _Pragma("clang loop unroll(full)")
#else
#define HEADRACE_VECTORISE _Pragma("GCC ivdep")
#define HEADRACE_KEEP_LOOP _Pragma("GCC unroll 1")
#define HEADRACE_UNROLL _Pragma("GCC unroll 128")
#endif

// The vectoriser has to see a row's whole body. Under a sanitizer that only triples a compile.
#ifdef __SANITIZE_ADDRESS__
#define HEADRACE_FLATTEN
#else
#define HEADRACE_FLATTEN [[gnu::flatten]]
#endif

namespace headrace::kernels {

#ifdef __AVX512BW__
inline constexpr int kVectorBytes = 64;
#else
inline constexpr int kVectorBytes = 32;
#endif

/// A vector of numbers of so many bytes, or fewer where tasks are narrow.
consteval Index chunk_length(int number_bytes, Index task_width) {
  Index length = kVectorBytes / number_bytes;
  while (length > 1 && 2 * length > task_width) length /= 2;
  return length;
}

template <class T>
T load(const char* address) {
  return *reinterpret_cast<const T*>(address);
}
template <class T>
void store(char* address, const T& value) {
  *reinterpret_cast<T*>(address) = value;
}
inline char* opaque_address(char* address) { return address; }

inline void raise_flag(Index* flag, Index value) {
  Index seen = __atomic_load_n(flag, __ATOMIC_RELAXED);
  while (seen < value && !__atomic_compare_exchange_n(flag, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
}
inline void report_to_host(Index* word, Index value) { raise_flag(word, value); }

}  // namespace headrace::kernels
