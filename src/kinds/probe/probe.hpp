// The kind that samples a record: a tile of one element at each point.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

const KernelKind& probe(plan::Target target);

void write_probe(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
