// The march kind, for a GPU: a warp walks along the first axis, with its nodes in registers.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

const KernelKind& march();

void lay_out_march(const Graph& graph, const Group& group, const KernelConfig& config,
                   Layout& layout);
/// The rows of a node that a lane computes for each slice.
std::int64_t march_rows(const Group& group, const Node& node, const KernelConfig& config);

Cost estimate_march(const Kernel& kernel, const Workload& workload);
/// How many a multiprocessor holds at once.
std::int64_t warps_on_core(const Kernel& kernel);

void write_march(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
