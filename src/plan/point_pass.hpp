// A marching warp would look up the points of every row and step in turn, while its launch waits.
// So it ignores them, and a second launch computes the tiles about them again.
#pragma once

#include <optional>

#include "plan/schedule.hpp"

namespace headrace::plan {

/// Nothing if the group has no points, or had better see to them itself. It has the group's ports,
/// and does not depend on any size.
std::optional<Fused> point_pass_of(const graph::Graph& graph, const Fused& fused,
                                   const Machine& machine);

}  // namespace headrace::plan
