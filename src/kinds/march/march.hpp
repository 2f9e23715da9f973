// The kinds that walk along the first axis of a GPU's array, with their nodes in registers. Under
// `march` each warp is on its own. Under `planes` a block's warps lie one below the other, and hand
// each other rows through shared memory, so they need not compute each other's halos.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

const KernelKind& march();
const KernelKind& planes();

/// With more taps a marching kernel takes minutes to compile, and runs from local memory.
inline constexpr std::int64_t kMaxRegisterTaps = 343;

inline bool is_stacked(const KernelConfig& config) { return config.kind == plan::Kind::planes; }

void lay_out_march(const Graph& graph, const Group& group, const KernelConfig& config,
                   const Machine& machine, Layout& layout);
/// The rows of a node that a lane computes for each slice, from its own first.
graph::Interval march_rows(const Group& group, const Node& node, const KernelConfig& config);
/// Those of its own rows that a stacked warp hands to others.
std::vector<int> handed_rows(const plan::Line& line, const KernelConfig& config);

/// How many slices a warp asks into L2, beyond those that it loads.
int slices_into_cache(const Group& group, const KernelConfig& config, const Layout& layout);

Cost estimate_march(const Kernel& kernel, const Workload& workload);
/// How many a multiprocessor holds at once.
std::int64_t tasks_on_core(const Kernel& kernel, const Extents& extents);

void write_march(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
