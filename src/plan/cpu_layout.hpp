#pragma once

#include "plan/layout.hpp"

namespace headrace::plan {

/// The part of `lay_out` for a CPU. `layout` has its tile.
void lay_out_on_cpu(const graph::Graph& graph, const Group& group, const Tactic& tactic,
                    Layout& layout);

}  // namespace headrace::plan
