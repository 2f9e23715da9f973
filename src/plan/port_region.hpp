#pragma once

#include "graph/sizes.hpp"
#include "plan/fusion.hpp"

namespace headrace::plan {

/// What a group of maps touches of a port when it computes `box`. Through a wrapped border it may
/// pass the field's end, and continue on the other side.
graph::Box touched_region(const graph::Graph& graph, const Group& group, int port,
                          const graph::Box& box, const graph::Sizes& sizes);

/// What a buffer that has only a part of the field must hold for that.
graph::Box port_region(const graph::Graph& graph, const Group& group, int port,
                       const graph::Box& box, const graph::Sizes& sizes);

}  // namespace headrace::plan
