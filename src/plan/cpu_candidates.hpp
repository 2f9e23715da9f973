#pragma once

#include <vector>

#include "plan/fusion.hpp"
#include "plan/plan.hpp"

namespace headrace::plan {

/// `candidate_tactics` for a CPU.
std::vector<Tactic> cpu_tactics(const Group& group, Kind kind);

}  // namespace headrace::plan
