#pragma once

#include "plan/cost.hpp"

namespace headrace::plan {

/// `estimate` for a CPU.
Cost estimate_on_cpu(const graph::Graph& graph, const Group& group, const Tactic& tactic,
                     const Layout& layout, const Workload& workload, const Machine& machine);

}  // namespace headrace::plan
