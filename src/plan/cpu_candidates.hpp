#pragma once

#include <vector>

#include "plan/cost.hpp"

namespace headrace::plan {

/// `candidate_tactics` for a CPU.
std::vector<Tactic> cpu_tactics(const Group& group, Kind kind);

/// `candidate_depths` for a CPU.
std::vector<int> cpu_depths(const Group& group, const Tactic& tactic, const Workload& workload);

}  // namespace headrace::plan
