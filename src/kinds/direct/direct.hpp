// The direct kind: only pointwise reads are fused, and windows are read from memory.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

const KernelKind& gpu_direct();
const KernelKind& cpu_direct();

/// Also that of the kinds that walk a direct group in their own order, which have no tile.
Cost estimate_gpu_direct(const Kernel& kernel, const Workload& workload);

/// The ports that a GPU could hold as tables: those of one axis and small elements that the group
/// reads whole, with a clamped edge.
std::vector<int> table_ports(const Graph& graph, const Group& group);

/// The neighbours along x that share a lane of a CPU's vector: as many as read one element of a
/// source that is enlarged.
int lane_width(const Graph& graph, std::span<const Node> nodes);

void write_gpu_direct(emit::Function& f, const emit::Box& box, const emit::Worker& worker);
void write_cpu_direct(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
