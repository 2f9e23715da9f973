// Moves rows between main memory and a core's cache.
#pragma once

#include "codegen/kernels/cpu_chunks.hpp"

namespace headrace::kernels {

inline constexpr int kCacheLineBytes = 64;
using ByteVector [[gnu::vector_size(kVectorBytes), gnu::aligned(1)]] = char;

/// For a few kilobytes, where `memcpy` would turn to slower string instructions.
inline void copy_row(char* to, const char* from, Index bytes) {
  if (bytes < kVectorBytes) {
    __builtin_memcpy(to, from, bytes);
    return;
  }
  const auto place = reinterpret_cast<Index>(to);
  for_each_chunk<kVectorBytes>(place, place + bytes, [&](Index at) {
    *reinterpret_cast<ByteVector*>(to + (at - place)) =
        *reinterpret_cast<const ByteVector*>(from + (at - place));
  });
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

inline void finish_streams() {
#ifdef __AVX__
  asm volatile("sfence" ::: "memory");
#endif
}

/// Memory to fetch, bit by bit, while a loop computes: `step` bytes with each chunk of a row.
struct Prefetch {
  const char* first;
  Index step;
  Index row_stride;
  Index plane_stride;
};

}  // namespace headrace::kernels
