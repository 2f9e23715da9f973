// Who reads whom within one body, whatever its order. Items go by their places in it.
#pragma once

#include <compare>
#include <vector>

#include "graph/graph.hpp"

namespace headrace::passes {

/// Of the longest way to an item.
struct Depth {
  /// Loops and collectives, across which nothing is fused.
  int barriers = 0;
  int items = 0;

  auto operator<=>(const Depth&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Flow {
  Flow(const graph::Graph& graph, graph::LoopId scope);

  /// The places of the items that compute these fields.
  std::vector<int> producers_of(const std::vector<graph::FieldId>& fields) const;

  std::vector<graph::Item> items;
  std::map<graph::FieldId, int> producers;
  std::vector<std::vector<int>> sources;
  std::vector<Depth> depths;
};

}  // namespace headrace::passes
