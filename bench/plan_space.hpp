#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include <headrace/program.hpp>

#include "workload.hpp"

namespace bench {

/// The milliseconds of each plan; infinite for one that is refused.
using TimeAll = std::function<std::vector<double>(const std::vector<hr::Plan>&)>;

/// Times every plan of the space that README.md states, with pairs of changes up to `count`
/// plans. It shares the tuner's lists of choices, and none of its search.
void search_exhaustively(const Workload& workload, const hr::Device& device,
                         const std::vector<hr::Plan>& bases, std::size_t count,
                         const TimeAll& time_all);

}  // namespace bench
