// The kind of scatters. On a GPU, `Header::depth` blocks take a share together. A lone block clears
// its row itself; otherwise a launch before does that, whose depth is negative.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

const KernelKind& scatter(plan::Target target);

void write_scatter(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
