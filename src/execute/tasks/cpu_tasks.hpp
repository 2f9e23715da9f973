#pragma once

#include <span>
#include <vector>

#include "device/timeline.hpp"
#include "execute/tasks/part_call.hpp"

namespace headrace::execute {

/// Runs a part's tasks on oneTBB's threads, each when its counter says so. `kernels` is by group.
/// `states` is room for the counters, and `timeline` may be null.
void run_tasks_on_cpu(const PreparedPart& part, const PartCall& call,
                      std::span<const device::Kernel* const> kernels,
                      std::vector<kernels::TaskState>& states, device::Timeline* timeline);

}  // namespace headrace::execute
