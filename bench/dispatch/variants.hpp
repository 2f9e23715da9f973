// The plans among which the dispatch/ and models/ rows choose.
#pragma once

#include "dispatch/heats.hpp"

namespace bench {

/// For a plan of one group: the model's `count` cheapest tactics, at most two of a kind and number
/// of fused steps.
Entries other_tactics(const hr::tuning::Problem& problem, const hr::plan::Plan& base, int count);

/// `base` in parts with these settings. If a `heavy` stage type is named, also: less that, only
/// what comes before or after it, and less the first groups, on all or some SMs.
Entries hybrids(const hr::tuning::Problem& problem, const Entry& base, const hr::plan::Part& part,
                const std::string& heavy);

/// All of `base` in parts, each group's grain doubled so many times where its size allows.
Entry at_grain(const hr::tuning::Problem& problem, const Entry& base, const hr::plan::Part& part,
               int doublings);

}  // namespace bench
