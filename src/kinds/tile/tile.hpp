// The tile kind: a task keeps its nodes, with their halos, in a scratch area.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

const KernelKind& gpu_tile();
const KernelKind& cpu_tile();

/// On a CPU, the nodes that a node's pass computes: itself, or all the results of one functor if it
/// is the first of them. None for a node without a pass.
std::vector<int> nodes_of_pass(const Graph& graph, const Group& group, const Layout& layout,
                               int node);

/// On a CPU, the rows of a node go on beyond the border, where its readers agree on the edge rule.
struct Padding {
  graph::AxisWindow window;
  /// One of those reads: its node, and its number.
  int reader;
  int read;
};
std::optional<Padding> padding_of(const Graph& graph, const Group& group, int node);

void write_gpu_tile(emit::Function& f, const emit::Box& box, const emit::Worker& worker);
void write_cpu_tile(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
