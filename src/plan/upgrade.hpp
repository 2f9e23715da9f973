// Plans of release 0.1.0 are for a graph as it was written, before the passes.
#pragma once

#include "graph/graph.hpp"
#include "plan/plan.hpp"

namespace headrace::plan {

/// Fits such a plan to `graph`, changing as little as it can. Any other is returned as it is.
Plan upgraded(const graph::Graph& graph, Plan plan, const Machine& machine);

}  // namespace headrace::plan
