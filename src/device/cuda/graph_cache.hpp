#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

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
  std::vector<Node> nodes;
  std::vector<std::byte> arguments;
  /// A node, and one that it waits for; in the order of the nodes.
  std::vector<std::pair<std::size_t, std::size_t>> waits;
};

/// Instantiated graphs, by their sequence of kernels.
///
/// A long run submits one sequence several times, with other arguments. Each of those batches gets
/// a graph of its own, so that repeating the run updates no node.
class GraphCache {
 public:
  static constexpr std::size_t kCapacity = 64;
  static constexpr std::size_t kCopiesOfSequence = 8;

  explicit GraphCache(const Context& context);
  ~GraphCache();

  /// A graph that does what `batch` says, until the next call. The context must be current.
  CUgraphExec_st* graph_for(const Batch& batch);
  /// From here on, a new batch may overwrite any graph used so far.
  void end_run() { run_began_ = clock_; }

 private:
  class Graph;
  Graph* choose(const Batch& batch);

  Context context_;
  std::vector<std::unique_ptr<Graph>> graphs_;
  std::uint64_t clock_ = 0;
  std::uint64_t run_began_ = 0;
};

}  // namespace headrace::device::cuda
