#pragma once

#include <map>
#include <span>

#include "graph/sizes.hpp"
#include "plan/schedule.hpp"

namespace headrace::plan {

/// For stages whose kernels of a kind fell out of registers, the most words that a thread may keep.
using WordLimits = std::map<std::pair<graph::StageId, Kind>, std::int64_t>;

/// The cheapest plan by the cost model. It does not depend on a step count that a run may change.
/// One of `compiled` that is nearly as cheap comes first, with only its launch arguments changed.
Plan default_plan(const graph::Graph& graph, const graph::Sizes& sizes, const Machine& machine,
                  const WordLimits& limits = {}, std::span<const Plan> compiled = {});

/// Those of `plans` that are legal at these sizes, with launch arguments to suit, cheapest first.
std::vector<Plan> ranked_plans(const graph::Graph& graph, const graph::Sizes& sizes,
                               const Machine& machine, std::span<const Plan> plans);

/// The sizes with about `elements` in an input. Short axes, such as channels, stay as they are, and
/// all do if the inputs' shapes would then disagree.
graph::Sizes resized(const graph::Graph& graph, const graph::Sizes& actual, double elements,
                     bool ragged);

/// Those that a group names, and those that they own.
std::vector<graph::StageId> stages_of(const graph::Graph& graph, const GroupPlan& group);

/// The cheapest depth for a group's kernel, once the compiler has told its registers. They decide
/// how many tasks a wave holds.
int best_depth(const graph::Graph& graph, const graph::Sizes& sizes, const Machine& machine,
               Fused fused, int registers);

}  // namespace headrace::plan
