// The plans among which the dispatch/ and models/ rows choose.
#pragma once

#include "dispatch/heats.hpp"

namespace bench {

/// For a plan of one group: the model's `count` cheapest tactics, at most a third for each number
/// of fused steps.
Entries other_tactics(const hr::tuning::Problem& problem, const hr::plan::Plan& base, int count);

/// `base` in parts with these settings: whole; less a family of groups, or all up to or from it;
/// and less its first groups, on all or some SMs. A family is the groups that end in one stage
/// type.
Entries hybrids(const hr::tuning::Problem& problem, const Entry& base, const hr::plan::Part& part);

/// All of `base` in parts, each group's grain doubled so many times where its size allows.
Entry at_grain(const hr::tuning::Problem& problem, const Entry& base, const hr::plan::Part& part,
               int doublings);

}  // namespace bench
