// What is worked out from a graph's stages and loops.
#pragma once

#include "graph/graph.hpp"

namespace headrace::graph {

/// Takes what no output depends on out of every body.
void remove_dead_items(Graph& graph);

/// Fills in, anew, each field's `readers`, `exported` and `domain`, and the graph's flags.
void analyse(Graph& graph);

}  // namespace headrace::graph
