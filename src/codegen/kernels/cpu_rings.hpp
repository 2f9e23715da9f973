// The rings of a CPU tile, and moving rows between them and main memory.
#pragma once

#include "codegen/kernels/cpu_memory.hpp"

namespace headrace::kernels {

inline constexpr int kCacheLineBytes = 64;
using ByteVector [[gnu::vector_size(kVectorBytes), gnu::aligned(1)]] = char;

/// For a few kilobytes, where `memcpy` would turn to slower string instructions.
inline void copy_row(char* to, const char* from, Index bytes) {
  if (bytes < kVectorBytes) {
    __builtin_memcpy(to, from, bytes);
    return;
  }
  const auto move = [&](Index at) {
    *reinterpret_cast<ByteVector*>(to + at) = *reinterpret_cast<const ByteVector*>(from + at);
  };
  // The first and the last overlap their neighbours, so that the others are aligned.
  const Index last = bytes - kVectorBytes;
  move(0);
  HEADRACE_KEEP_LOOP
  for (Index at = kVectorBytes - (reinterpret_cast<Index>(to) & (kVectorBytes - 1)); at < last;
       at += kVectorBytes)
    move(at);
  move(last);
}

/// Whether a field is too large to be found in a cache by its reader.
inline bool outgrows_caches(const Buffer& buffer, Index element_bytes) {
  constexpr Index kLargestCached = Index{24} << 20;
  return buffer.extent[0] * buffer.extent[kZ] * buffer.extent[kY] * buffer.extent[kX] >
         kLargestCached / element_bytes;
}

/// Writes whole cache lines without reading them first. `finish_streams` has to follow.
inline void stream_row(char* to, const char* from, Index bytes) {
#ifdef __AVX__
  const Index head = lesser(-reinterpret_cast<Index>(to) & (kCacheLineBytes - 1), bytes);
  const Index tail = head + ((bytes - head) & -kCacheLineBytes);
  if (head > 0) __builtin_memcpy(to, from, head);
  for (Index at = head; at < tail; at += kVectorBytes) {
    asm("vmovntdq %1, %0"
        : "=m"(*reinterpret_cast<ByteVector*>(to + at))
        : "v"(*reinterpret_cast<const ByteVector*>(from + at)));
  }
  if (tail < bytes) __builtin_memcpy(to + tail, from + tail, bytes - tail);
#else
  copy_row(to, from, bytes);
#endif
}

template <int Size>
void copy_elements(char* to, Index to_stride, const char* from, Index from_stride, Index count,
                   bool streams) {
  if (to_stride == Size && from_stride == Size)
    return streams ? stream_row(to, from, count * Size) : copy_row(to, from, count * Size);
  HEADRACE_KEEP_LOOP
  for (Index i = 0; i < count; ++i)
    __builtin_memcpy(to + i * to_stride, from + i * from_stride, Size);
}

inline void finish_streams() {
#ifdef __AVX__
  asm volatile("sfence" ::: "memory");
#endif
}

/// The latest rows of a node. Along y they take turns in `rows` slots.
struct Ring {
  /// In slot 0: at a pass's first place along the outer axes, and the task's first column.
  char* cells;
  int rows;
  /// The slot of the first row that the pass touches.
  int phase;

  /// For less than a lap from there.
  int slot(int ahead) const { return phase + ahead < rows ? phase + ahead : phase + ahead - rows; }
};

/// Memory to fetch, bit by bit, while a loop computes: `step` bytes with each chunk of a row.
struct Prefetch {
  const char* first;
  Index step;
  Index row_stride;
  Index plane_stride;
};

}  // namespace headrace::kernels
