#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "device/backend.hpp"
#include "device/cuda/driver.hpp"

namespace headrace::device::cuda {

/// Launches in order, with their arguments end to end.
struct Batch {
  struct Node {
    CUfunc_st* function;
    unsigned blocks;
    unsigned threads;
    unsigned shared_bytes;
    std::size_t arguments_at;
    std::size_t argument_bytes;
    bool cooperative;
    bool operator==(const Node&) const = default;
  };
  /// A node, and one that it waits for.
  using Wait = std::pair<std::size_t, std::size_t>;

  void add(const Launch& launch);
  void clear();
  /// The driver copies arguments and never writes them, though it takes no const.
  void* arguments_of(std::size_t node) const {
    return const_cast<std::byte*>(arguments.data()) + nodes[node].arguments_at;
  }
  KernelNodeParams params_of(std::size_t node, void** node_arguments) const;
  /// Adds the nodes, and the edges between them. The context must be current.
  std::vector<CUgraphNode_st*> add_to(CUgraph_st* graph, const Context& context) const;

  std::vector<Node> nodes;
  std::vector<std::byte> arguments;
  /// In the order of the nodes.
  std::vector<Wait> waits;
};

}  // namespace headrace::device::cuda
