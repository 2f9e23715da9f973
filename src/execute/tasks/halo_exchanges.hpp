// Finds the tiles that can stay in registers through a loop. kernels/halo_exchange.hpp tells how.
#pragma once

#include <span>

#include "execute/tasks/block_pools.hpp"

namespace headrace::execute {

/// Sets `exchange` in the nodes of each such member, and returns the words that all of them trade
/// through. `groups` is by member. The part's scheduler is the ticket one.
std::int64_t place_exchanges(const TaskGraph& tasks, std::span<const plan::Fused> groups,
                             const BlockPools& pools, std::span<kernels::TaskNode> nodes);

}  // namespace headrace::execute
