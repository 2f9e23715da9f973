// The kind of folds over all axes.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

/// On a GPU a long cell is cut into so many slices, one for a warp. A shorter one is one slice, and
/// a thread takes one of up to `kShortSegment` elements.
inline constexpr int kSlices = 4;
inline constexpr int kLongestUncutCell = 256;

const KernelKind& cells(plan::Target target);

void write_gpu_cells(emit::Function& f, const emit::Box& box, const emit::Worker& worker);
void write_cpu_cells(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
