#pragma once

#include <vector>

#include "plan/cost.hpp"

namespace headrace::plan {

/// Tactics of one kind that are worth pricing for a group. Some may not be legal.
std::vector<Tactic> candidate_tactics(const Group& group, Kind kind, Target target);

/// Depths of a task that are worth pricing. A depth is a launch argument, so
/// costs no compile.
std::vector<int> candidate_depths(const Group& group, const Tactic& tactic, const Layout& layout,
                                  const Workload& workload, const Machine& machine);

}  // namespace headrace::plan
