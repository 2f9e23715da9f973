// Makes the graph that was written into one that is fast. Every field keeps its number.
#pragma once

#include "graph/graph.hpp"

namespace headrace::passes {

/// Runs the passes below.
graph::Graph optimise(graph::Graph graph);

// Each has a file of its own. It gets an analysed graph, and need not keep a body in order.
void rotate_buffers(graph::Graph& graph);
void attach_results(graph::Graph& graph);
void reduce_at_once(graph::Graph& graph);
void merge_reductions(graph::Graph& graph);
void recompute(graph::Graph& graph);
void index_points(graph::Graph& graph);
void order_stages(graph::Graph& graph);

}  // namespace headrace::passes
