// Loops of one vector's length. The compiler then needs no code for the ends of a row, which would
// be most of what it writes, and slow.
#pragma once

#include "codegen/kernels/cpu_rows.hpp"

namespace headrace::kernels {

#ifdef __AVX512BW__
inline constexpr int kVectorBytes = 64;
#else
inline constexpr int kVectorBytes = 32;
#endif

template <class Group, int... N>
consteval int narrowest_number(Integers<N...> /*nodes*/) {
  int bytes = 4;
  ((bytes = lesser<int>(bytes, alignof(typename TypeAt<N, typename Group::Nodes>::Element))), ...);
  return bytes;
}

/// A vector of the group's narrowest numbers, or fewer where tasks are narrow.
template <class Group>
consteval int chunk_length(int task_width) {
  int length = kVectorBytes / narrowest_number<Group>(typename Group::Nodes::Positions{});
  while (length > 1 && 2 * length > task_width) length /= 2;
  return length;
}

template <int Length, class Visit>
void vectorised(Index first, const Visit& visit) {
  HEADRACE_VECTORISE
  HEADRACE_KEEP_LOOP
  for (Index i = 0; i < Length; ++i) visit(first + i);
}

/// Calls `visit(first)` for chunks that cover a range of at least `Length`. They begin at multiples
/// of it, but for the first and the last, which overlap their neighbours instead.
template <int Length, class Visit>
void for_each_chunk(Index begin, Index end, const Visit& visit) {
  const Index last = end - Length;
  Index first = begin;
  Index stop = (begin & (Length - 1)) == 0 ? last : begin;
  HEADRACE_KEEP_LOOP
  while (true) {
    HEADRACE_KEEP_LOOP
    do {
      visit(first);
      first += Length;
    } while (first <= stop);
    if (first >= end) return;
    first = lesser(first & -Index{Length}, last);
    stop = last;
  }
}

}  // namespace headrace::kernels
