// All that runs of one shape share: the plan, its memory and its kernels.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "codegen/arguments.hpp"
#include "device/backend.hpp"
#include "execute/memory_plan.hpp"

namespace headrace::execute {

/// A group that can be launched.
struct Routine {
  /// The pipeline's or, for a copy, a graph of its own.
  std::shared_ptr<const graph::Graph> graph;
  plan::Fused fused;
  codegen::ArgumentLayout arguments;
  /// Those of a copy's own graph.
  std::optional<graph::Sizes> sizes{};
};

/// The kernel that runs sequences of small groups. It holds every chainable group, small or not, so
/// that it is the same at every size.
struct ChainRoutine {
  codegen::Source source;
  /// By group.
  std::vector<int> numbers;
  int threads;
  std::size_t scratch_bytes;
};

/// Which of a routine's kernels a run needs.
enum class Variant { none, general, aligned };

class Prepared {
 public:
  Prepared(const std::shared_ptr<const graph::Graph>& graph, plan::Plan chosen,
           const graph::Sizes& run_sizes, const plan::Machine& machine,
           bool exact);  /// The routine that copies an input, or the initial field of a carry.
  int copy_routine(graph::FieldId field) const { return copies_.at(field); }

  codegen::Source source(int routine, Variant variant) const;
  /// Sets `kernels[i]` to the kernel of `variants[i]`, compiling those that are new. The chain's
  /// kernel comes after the routines'.
  void load_kernels(device::Backend& backend, std::span<const Variant> variants,
                    std::vector<const device::Kernel*>& kernels) const;

  const plan::Plan plan;
  const graph::Sizes sizes;
  const plan::Schedule schedule;
  LaunchOrder order;
  MemoryPlan memory;
  std::optional<ChainRoutine> chain;
  /// One for each group of the schedule, then the copies.
  std::vector<Routine> routines;

 private:
  void add_copy(const graph::Graph& graph, graph::FieldId field, const plan::Machine& machine);

  void add_chain(const graph::Graph& graph);

  bool exact_;
  std::map<graph::FieldId, int> copies_;
  mutable std::mutex mutex_;
  mutable std::vector<std::array<std::shared_ptr<const device::Kernel>, 3>> kernels_;
};

}  // namespace headrace::execute
