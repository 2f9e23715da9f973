// A run of only some part of its outputs, as one task of a cluster's scheduler takes it.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "execute/call.hpp"
#include "execute/chunks/out_of_core_plan.hpp"

namespace headrace::execute {

/// The windows have the same frames.
ChunkPass pass_for(const ChunkedFrame& problem, std::span<const Window> windows);
std::optional<OutOfCorePlan> plan_windows(const ChunkedFrame& problem,
                                          std::span<const Window> windows, std::int64_t limit);

/// For each of `runs`, which name the same outputs of a call whose arrays are all stores. The
/// inputs in `split` are too large for one run, so it throws, naming the stage, if each would have
/// to reduce all of one.
std::vector<InputRegions> trace_windows(const graph::Graph& graph, Call& call,
                                        const plan::Machine& machine,
                                        const std::set<std::string>& split,
                                        std::span<const Windows> runs);

}  // namespace headrace::execute
