#pragma once

#include <set>

#include "graph/sizes.hpp"
#include "plan/plan.hpp"

namespace headrace::plan {

/// The cheapest plan by the cost model. It does not depend on a step count that a run may change.
/// `unmarchable` lists stages whose marching kernels fell out of registers.
Plan default_plan(const graph::Graph& graph, const graph::Sizes& sizes, const Machine& machine,
                  const std::set<graph::StageId>& unmarchable = {});

}  // namespace headrace::plan
