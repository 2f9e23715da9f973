// What the launch of a chunked loop's text passes. The host includes this too.
#pragma once

#include "codegen/kernels/basics.hpp"

namespace headrace::kernels {

inline constexpr int kLoopIndices = 6;
inline constexpr int kLoopAxes = 5;
inline constexpr int kLoopThreads = 128;

/// The iterations of one chunk, outermost index first.
struct LoopSpace {
  Index total;
  /// If not 0, the launch runs no iteration, but folds this many blocks' shares into the totals.
  Index shares;
  Index begin[kLoopIndices];
  Index count[kLoopIndices];
};

/// The dense part of an array that the device holds.
struct LoopPort {
  void* data;
  /// Of the split axis: the first index held, and its extent on the host.
  Index first;
  Index period;
  Index held[kLoopAxes];
  /// What the body may touch: a box, and offsets along the split axis.
  Index begin[kLoopAxes];
  Index end[kLoopAxes];
  Index low;
  Index high;
};

/// Where a guard reports.
struct LoopErrorFlag {
  /// Zero, or a packed `LoopFault`.
  long fault;
  /// Stands in for the element that was asked for, where a thread cannot be ended.
  alignas(16) char spare[1024];
};

/// It fits one word, so that the reports of two threads cannot mix.
struct LoopFault {
  static constexpr Index kFarthest = Index{1} << 48;

  int array;
  int axis;
  /// Whether `place` is an offset from the iteration rather than an index.
  bool beyond_shadow;
  Index place;

  constexpr long packed() const {
    const long what = ((array + 1) * 8 + axis) * 2 + (beyond_shadow ? 1 : 0);
    return what * 4 * kFarthest + clamped(place, -kFarthest, kFarthest) + kFarthest;
  }
  static constexpr LoopFault unpacked(long word) {
    const int what = static_cast<int>(word / (4 * kFarthest));
    return {what / 16 - 1, what / 2 % 8, what % 2 == 1, word % (4 * kFarthest) - kFarthest};
  }
};

}  // namespace headrace::kernels
