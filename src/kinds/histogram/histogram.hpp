// The kind of histograms.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

const KernelKind& histogram(plan::Target target);

void write_gpu_histogram(emit::Function& f, const emit::Box& box, const emit::Worker& worker);
void write_cpu_histogram(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
