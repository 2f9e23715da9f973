// The points of an injection or a record, sorted for the kernels that look them up.
#pragma once

#include "codegen/kernels/arguments.hpp"

namespace headrace::kernels {

/// A point's key is its place in C order, within the box around all points. Equal buckets of keys
/// tell where a search begins. On a GPU a second table follows, with the last two axes exchanged,
/// for threads that hold a column.
struct PointTable {
  // Where each part lies. The bounds of each axis come first, and the buckets after the entries.
  static constexpr int kShift = 2 * kAxes;
  static constexpr int kCount = kShift + 1;
  static constexpr int kEntries = kShift + 4;
  static constexpr Index kNoKey = 0x7FFFFFFFFFFFFFFF;
  /// The entries that `key_with_next` brings into the cache.
  static constexpr int kFetched = 16;

  /// Each point has an entry and a bucket.
  static constexpr int kWordsOfPoint = 3;
  static constexpr int kHeadWords = kEntries + 4;

  explicit PointTable(char* address) : words(reinterpret_cast<Index*>(address)) {}

  /// Negated, so that both bounds are found as maxima.
  Index low(int axis) const { return -words[Index{2} * axis]; }
  Index high(int axis) const { return words[Index{2} * axis + 1]; }
  Index extent(int axis) const { return greater<Index>(high(axis) - low(axis) + 1, 0); }
  bool meets(int axis, Index first, Index last) const {
    return last >= low(axis) && first <= high(axis);
  }

  /// After the last entry is one with `kNoKey`.
  Index& key(Index entry) const { return words[kEntries + 2 * entry]; }
  /// Of the entry's point, in the list that was given.
  Index& number(Index entry) const { return words[kEntries + 2 * entry + 1]; }
  Index& start(Index bucket) const { return words[kEntries + 2 * words[kCount] + 2 + bucket]; }

  /// The first entry from `begin` to `end` whose key is at least `wanted`.
  Index search(Index wanted, Index begin, Index end) const {
    HEADRACE_NO_UNROLL
    while (begin < end) {
      const Index middle = (begin + end) >> 1;
      if (key(middle) < wanted) {
        begin = middle + 1;
      } else {
        end = middle;
      }
    }
    return begin;
  }
  /// For a key within the box.
  Index first_from(Index wanted) const {
    const Index bucket = wanted >> words[kShift];
    const Index begin = start(bucket);
    return search(wanted, begin, wanted == bucket << words[kShift] ? begin : start(bucket + 1));
  }
  /// Loads the next entries at once, where a GPU would wait for each sector in turn.
  Index key_with_next(Index entry) const {
    int zero = 0;
    for (int next = 1; next < kFetched; next += 2)
      zero |= static_cast<int>(number(lesser(entry + next, words[kCount])) >> 62);
    return key(entry) | zero;
  }

  Index* words;
};

/// Signed integers, with the bytes from one point to the next, and from one axis to the next.
template <class Int>
struct PointList {
  const char* first;
  Index count;
  Index pitch;
  Index across;
  /// The first of two axes that are exchanged; if negative, none are.
  int exchanged;

  int given_axis(int axis) const {
    return exchanged < 0 || axis < exchanged ? axis : 2 * exchanged + 1 - axis;
  }
  Index at(Index point, int axis) const {
    return *reinterpret_cast<const Int*>(first + point * pitch + given_axis(axis) * across);
  }
};

/// One of `count` threads that work together, and wait for each other in `barrier`.
template <class Barrier>
struct Team {
  int thread;
  int count;
  Barrier barrier;

  /// Shares out the numbers below `end`, and waits for them all.
  void for_each(Index end, const auto& visit) const {
    HEADRACE_NO_UNROLL
    for (Index number = thread; number < end; number += count) visit(number);
    barrier();
  }
};

/// Batcher's bitonic network, with all comparisons one way, so that any count will do. Equal keys
/// keep the order of their points.
void sort_points(PointTable table, Index count, const auto& team) {
  const auto compare_all = [&](Index flipped) {
    team.for_each(count, [&](Index a) {
      const Index b = a ^ flipped;
      if (b <= a || b >= count) return;
      const Index key = table.key(a);
      const Index number = table.number(a);
      if (key < table.key(b) || (key == table.key(b) && number < table.number(b))) return;
      table.key(a) = table.key(b);
      table.number(a) = table.number(b);
      table.key(b) = key;
      table.number(b) = number;
    });
  };
  HEADRACE_NO_UNROLL
  for (Index run = 1; run < count; run *= 2) {
    HEADRACE_NO_UNROLL
    for (Index half = run; half > 0; half /= 2) compare_all(half == run ? 2 * run - 1 : half);
  }
}

/// Leaves out the points that lie outside `extents`. Gives 1 more than the number of the last such
/// that this thread has seen, or 0. `raise_to` is an atomic maximum.
template <int Rank, class Int>
Index index_points(PointTable table, const PointList<Int>& points, const Coordinates& extents,
                   const auto& team, const auto& raise_to) {
  constexpr int kFirst = kAxes - Rank;
  const Index count = points.count;
  // Picked without an index, which would put the extents into a GPU's local memory.
  const auto extent = [&](int axis) {
    Index found = 0;
    for (int each = 0; each < Rank; ++each)
      found = each == points.given_axis(axis) ? extents[kFirst + each] : found;
    return found;
  };
  const auto is_inside = [&](Index point) {
    bool inside = point < count;
    for (int axis = 0; axis < Rank && inside; ++axis)
      inside = points.at(point, axis) >= 0 && points.at(point, axis) < extent(axis);
    return inside;
  };
  Index* const bounds = table.words + Index{2} * kFirst;
  team.for_each(Index{2} * Rank, [&](Index bound) {
    bounds[bound] = bound % 2 == 0 ? -extent(static_cast<int>(bound / 2)) : -1;
  });
  Index outside = 0;
  team.for_each(count, [&](Index point) {
    if (!is_inside(point)) outside = point + 1;
    for (int bound = 0; bound < 2 * Rank && outside != point + 1; ++bound)
      raise_to(bounds + bound, points.at(point, bound / 2) * (bound % 2 == 0 ? -1 : 1));
  });
  team.for_each(count + 1, [&](Index point) {
    Index key = is_inside(point) ? 0 : PointTable::kNoKey;
    for (int axis = kFirst; axis < kAxes && key != PointTable::kNoKey; ++axis)
      key = key * table.extent(axis) + points.at(point, axis - kFirst) - table.low(axis);
    table.key(point) = key;
    table.number(point) = point;
  });
  sort_points(table, count, team);

  Index cells = 1;
  for (int axis = kFirst; axis < kAxes; ++axis) cells *= table.extent(axis);
  int shift = 0;
  while (cells >> shift > count) ++shift;
  team.for_each(1, [&](Index /*only*/) {
    table.words[PointTable::kShift] = shift;
    table.words[PointTable::kCount] = count;
  });
  team.for_each(count + 2, [&](Index bucket) {
    table.start(bucket) = table.search(bucket << shift, 0, count);
  });
  return outside;
}

}  // namespace headrace::kernels
