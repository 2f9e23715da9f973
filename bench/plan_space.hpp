#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include <headrace/program.hpp>

#include "workload.hpp"

namespace bench {

/// The milliseconds of each plan; infinite for one that is refused.
using TimeAll = std::function<std::vector<double>(const std::vector<hr::Plan>&)>;

/// Times every plan that gives one group of a base another of the planner's tactics and depths, up
/// to about `count` in all; if those are too few, pairs of changes; and last each base with the
/// best change of every group. It makes no use of the tuner's search.
void search_exhaustively(const Workload& workload, const hr::Device& device,
                         const std::vector<hr::Plan>& bases, std::size_t count,
                         const TimeAll& time_all);

}  // namespace bench
