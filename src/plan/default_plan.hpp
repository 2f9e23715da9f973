#pragma once

#include <map>

#include "graph/sizes.hpp"
#include "plan/plan.hpp"

namespace headrace::plan {

/// For stages whose kernels of a kind fell out of registers, the most words that a thread may keep.
using WordLimits = std::map<std::pair<graph::StageId, Kind>, std::int64_t>;

/// The cheapest plan by the cost model. It does not depend on a step count that a run may change.
Plan default_plan(const graph::Graph& graph, const graph::Sizes& sizes, const Machine& machine,
                  const WordLimits& limits = {});

}  // namespace headrace::plan
