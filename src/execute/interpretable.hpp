#pragma once

#include "graph/graph.hpp"

namespace headrace::execute {

/// Compiles, for the host, the functions by which checked mode calls the stages that are given as
/// text, or divide.
void make_interpretable(graph::Graph& graph);

}  // namespace headrace::execute
