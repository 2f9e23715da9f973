// The kind of folds over all axes.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

/// On a GPU, a block takes a long cell, or a few of up to so many elements. A thread takes one of
/// up to `kShortSegment`.
inline constexpr int kLongestShortCell = 256;
inline constexpr int kShortCellsInBlock = 4;
inline constexpr int kCellThreads = 256;

/// A warp folds a round of runs at a time. A block keeps the totals of so many, in shared memory.
/// A CPU folds twice as many elements at a time.
inline int rounds_in_batch(std::size_t total_bytes) { return total_bytes <= 16 ? 128 : 32; }

const KernelKind& cells(plan::Target target);

void write_cells(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
