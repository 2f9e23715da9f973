// Which groups and loops may share a persistent launch.
#pragma once

#include "plan/schedule.hpp"

namespace headrace::plan {

inline constexpr int kMaxFramesInFlight = 64;
inline constexpr int kMaxLoopsInPart = 10;

/// Whether one launch can take all the steps of a loop: it has a count, and no loop inside.
bool fits_in_part(const graph::Graph& graph, graph::LoopId loop);

/// Moves the units of each of the plan's parts out of their body, and leaves the part in their
/// place. Throws if a part is not legal.
void form_parts(const graph::Graph& graph, const Plan& plan, const Machine& machine,
                Schedule& schedule);

/// How many numbers a group's grain has: one for each axis, or one for a collective's blocks.
inline int grain_rank(const Group& group) {
  return group.collector.stage == kNone ? group.rank : 1;
}

}  // namespace headrace::plan
