// What one call of a node computes.
#pragma once

#include "kinds/common.hpp"
#include "usercode/work.hpp"

namespace headrace::kinds {

using usercode::Numbers;
using usercode::Work;

inline Work work_of_call(const Graph& graph, const Node& node) {
  if (node.is_load() || picks_result(graph, node)) return {};
  return usercode::work_of(graph, graph.stages[node.stage]);
}

}  // namespace headrace::kinds
