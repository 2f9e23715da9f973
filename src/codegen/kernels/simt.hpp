// Every GPU primitive that kernels use. The test emulator replaces this header, and only this one.
#pragma once

// Defines the entry point. Its body follows, and sees `arguments`. After the threads may come the
// blocks that a multiprocessor has to hold.
#define HEADRACE_KERNEL(Arguments, threads, ...)                                   \
  extern "C" __global__ void __launch_bounds__(threads __VA_OPT__(, ) __VA_ARGS__) \
      headrace_kernel(const __grid_constant__ Arguments arguments)

namespace headrace::simt {

inline int thread_index() { return static_cast<int>(threadIdx.x); }
inline unsigned block_index() { return blockIdx.x; }
inline unsigned block_count() { return gridDim.x; }

/// The block's dynamic shared memory.
inline char* shared_memory() {
  extern __shared__ __align__(128) char headrace_shared[];
  return headrace_shared;
}

inline void barrier() { __syncthreads(); }

// The whole warp calls a shuffle. A lane with no lane at that distance gets its own word.
inline unsigned shuffle_up(unsigned word, int lanes) { return __shfl_up_sync(~0U, word, lanes); }
inline unsigned shuffle_down(unsigned word, int lanes) {
  return __shfl_down_sync(~0U, word, lanes);
}
inline unsigned shuffle(unsigned word, int lane) { return __shfl_sync(~0U, word, lane); }

/// Hides from the compiler where a value comes from.
inline unsigned long opaque(unsigned long word) {
  asm("" : "+l"(word));
  return word;
}

/// The unit of one memory access of 1, 2, 4, 8 or 16 bytes, aligned to its size.
template <int Bytes>
struct WordOf;
template <>
struct WordOf<1> {
  using Type = unsigned char;
};
template <>
struct WordOf<2> {
  using Type = unsigned short;
};
template <>
struct WordOf<4> {
  using Type = unsigned;
};
template <>
struct WordOf<8> {
  using Type = uint2;
};
template <>
struct WordOf<16> {
  using Type = uint4;
};

/// A launch may begin while the one before it still runs. This waits for that one's end, and lets
/// the next begin.
inline void await_earlier_launch() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// The launch before, or another block, may have written the word during this launch's lifetime,
/// which rules out the non-coherent cache. A fence makes it safe to go through L1.
template <class Word>
Word load_cached(const Word* address) {
  // A plain load, which unlike the intrinsics the compiler may share or widen.
  __builtin_assume(__isGlobal(address));
  return *address;
}

/// The same, issued where it stands: the compiler would move a plain load down to its first use.
template <class Word>
Word load_early(const Word* address) {
  return __ldca(address);
}

/// In shared or global memory.
inline void atomic_add(unsigned* address, unsigned value) { atomicAdd(address, value); }
inline void atomic_max(long* address, long value) {
  atomicMax(reinterpret_cast<long long*>(address), static_cast<long long>(value));
}

template <class Word>
void store(Word* address, Word word) {
  __builtin_assume(__isGlobal(address));
  *address = word;
}

}  // namespace headrace::simt
