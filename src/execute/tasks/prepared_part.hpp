// All that runs of one shape share of a part.
#pragma once

#include <bitset>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "codegen/kernels/task_launch.hpp"
#include "device/backend.hpp"
#include "emit/generate.hpp"
#include "execute/tasks/task_graph.hpp"

namespace headrace::execute {

/// A part as one GPU kernel runs it: what its device memory holds before the first launch.
struct PartImage {
  std::vector<std::byte> bytes;
  /// With offsets into `bytes` for its pointers, and nothing yet that depends on the run.
  kernels::PartLaunch launch;
  std::int64_t blocks;
  std::size_t pools;
  /// By phase: whether one turn of a task can take all its rounds.
  std::bitset<kernels::kMaxPhases> exchanged;
};

class PreparedPart {
 public:
  PreparedPart(std::shared_ptr<const graph::Graph> graph, const plan::Schedule& schedule, int part,
               const graph::Sizes& sizes, const plan::Machine& machine);

  /// `aligned`: as in `emit::Piece`, for every group that marches.
  emit::Persistent generate(bool aligned, bool exact) const;
  /// Throws if the kernel's blocks cannot be resident as the plan asks.
  std::shared_ptr<const PartImage> image(const device::Kernel& kernel) const;

  /// "'Blur', 'Sharpen'"
  const std::string& label_of(unsigned node) const { return labels_[tasks.nodes[node].member]; }
  /// "the task of 'Blur' at (32, 64)"
  std::string describe(unsigned node) const;

  const int number;
  const plan::Part settings;
  TaskGraph tasks;
  /// Of all the members' sets of arguments, and how many of those a launch has room for.
  std::size_t argument_bytes = 0;
  std::size_t carried_bytes = 0;
  /// Of a GPU block.
  std::size_t shared_bytes = 0;

 private:
  std::shared_ptr<const graph::Graph> graph_;
  int multiprocessors_;
  // By member.
  std::vector<plan::Fused> groups_;
  std::vector<std::string> labels_;
  std::vector<double> weights_;

  mutable std::mutex mutex_;
  mutable std::map<const device::Kernel*, std::shared_ptr<const PartImage>> images_;
};

using PreparedParts = std::vector<std::shared_ptr<PreparedPart>>;

}  // namespace headrace::execute
