// The passes that make a built graph ready for planning.
#pragma once

#include "graph/graph.hpp"

namespace headrace::graph {

/// Takes what no output depends on out of every body.
void remove_dead_items(Graph& graph);

/// Fills in each field's `readers` and `exported`, and the graph's `flagged`.
void list_readers(Graph& graph);

/// Gives one domain to fields whose extents are equal in every valid run.
void assign_domains(Graph& graph);

}  // namespace headrace::graph
