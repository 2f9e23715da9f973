#pragma once

#include "graph/sizes.hpp"
#include "plan/fusion.hpp"

namespace headrace::plan {

/// What a group of maps touches of a port when it computes `box`.
graph::Box port_region(const graph::Graph& graph, const Group& group, int port,
                       const graph::Box& box, const graph::Sizes& sizes);

}  // namespace headrace::plan
