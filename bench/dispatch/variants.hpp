// The plans among which the dispatch/ and models/ rows choose.
#pragma once

#include "dispatch/heats.hpp"

namespace bench {

/// For a plan of one group: the model's `count` cheapest configs, at most two of a kind and number
/// of fused steps.
Entries other_configs(const hr::tuning::TuningProblem& problem, const hr::plan::Plan& base,
                      int count);

/// All of `base` in parts with these settings. If it is a list of like chains, each with one group
/// of the stage type `heavy`, then also less the first chains, or less a stretch of each, on some
/// SMs.
Entries hybrids(const hr::tuning::TuningProblem& problem, const Entry& base,
                const hr::plan::Part& part, const std::string& heavy = "");

/// Each group's least grain doubled so many times, where its size allows.
Entry at_grain(const hr::tuning::TuningProblem& problem, const Entry& entry, int doublings);

}  // namespace bench
