// The kind of an emit's two passes.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

const KernelKind& compact(plan::Target target);

void write_gpu_compact(emit::Function& f, const emit::Box& box, const emit::Worker& worker);
void write_cpu_compact(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
