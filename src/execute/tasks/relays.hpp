// Finds the tiles that can stay in registers through a loop. kernels/tile_relay.hpp tells how.
#pragma once

#include <span>

#include "execute/tasks/crews.hpp"

namespace headrace::execute {

/// Sets `relay` in the nodes of each such member, and returns the words that all of them trade
/// through. `groups` is by member. The part's scheduler is the ticket one.
std::int64_t place_relays(const TaskGraph& tasks, std::span<const plan::Fused> groups,
                          const Crews& crews, std::span<kernels::TaskNode> nodes);

}  // namespace headrace::execute
