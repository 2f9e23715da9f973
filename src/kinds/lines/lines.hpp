// The kind of folds and scans.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

const KernelKind& lines(plan::Target target);

void write_gpu_lines(emit::Function& f, const emit::Box& box, const emit::Worker& worker);
void write_cpu_lines(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
