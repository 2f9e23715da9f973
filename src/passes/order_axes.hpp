// The one pass that depends on a run's arrays: it puts axes into the order of memory, and collapses
// a short last one. Functors still see the axes that were written.
#pragma once

#include <memory>

#include "graph/graph.hpp"

namespace headrace::passes {

inline constexpr int kMostChannels = 8;

/// Which orders a graph allows.
struct AxisFreedom {
  /// The fields of this rank may have their axes in any order; 0 if none may.
  int rank = 0;
  /// By written axis: whether it may be collapsed into another, and whether one may be into it.
  graph::PerAxis<bool> is_channel{};
  graph::PerAxis<bool> takes_channels{};
};
AxisFreedom axis_freedom(const graph::Graph& graph);

/// Every field, stage and loop keeps its number.
graph::Graph order_axes(const std::shared_ptr<const graph::Graph>& graph,
                        const graph::AxisOrder& order);

}  // namespace headrace::passes
