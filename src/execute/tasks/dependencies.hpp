#pragma once

#include "execute/tasks/task_graph.hpp"

namespace headrace::execute {

/// Adds the edges, and any joins, that order each two tasks of which one writes what the other
/// touches.
void add_dependencies(const graph::Graph& graph, const plan::Schedule& schedule,
                      const graph::Sizes& sizes, TaskGraph& tasks);

}  // namespace headrace::execute
