#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.hpp"

namespace headrace::graph {

/// Every number that one run of a graph depends on.
struct Sizes {
  std::vector<Extents> extents;        // by field
  std::vector<std::int64_t> integers;  // by parameter
  std::vector<std::int64_t> steps;     // by loop
  std::vector<std::int64_t> lengths;   // by stage
  std::vector<IndexMap> maps;
  std::int64_t frames = 1;

  explicit Sizes(const Graph& graph)
      : extents(graph.fields.size(), kUnitExtents),
        integers(graph.params.size()),
        steps(graph.loops.size()),
        lengths(graph.stages.size()),
        maps(graph.maps.size()) {}

  IndexMap value_of(const AxisMap& map) const {
    return map.variable == kNone ? map.constant : maps[map.variable];
  }
};

/// Completes `sizes`, which holds the inputs' extents, the frames and the integer parameters.
/// Throws, naming the stage, where extents disagree or are out of range.
void infer_sizes(const Graph& graph, Sizes& sizes);

/// From the written axes to those of `order`.
void move_axes(const Graph& graph, const AxisOrder& order, Sizes& sizes);

}  // namespace headrace::graph
