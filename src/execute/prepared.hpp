// All that runs of one shape share: the plan, its memory and its kernels.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "codegen/arguments.hpp"
#include "device/backend.hpp"
#include "emit/generate.hpp"
#include "execute/memory_plan.hpp"
#include "execute/tasks/prepared_part.hpp"

namespace headrace::execute {

/// A group that can be launched.
struct KernelSpec {
  /// The pipeline's or, for a copy, a graph of its own.
  std::shared_ptr<const graph::Graph> graph;
  plan::Fused fused;
  codegen::ArgumentLayout arguments;
  /// Those of a copy's own graph.
  std::optional<graph::Sizes> sizes{};
  /// It follows each launch, with the same arguments.
  std::optional<plan::Fused> point_pass{};
};

/// Which groups the kernel of chains holds. With every chainable one it is the same at all sizes,
/// as a bundle needs, but takes several times as long to compile. With none, each group is
/// launched by itself.
enum class ChainContents { linked_groups, every_chainable_group, none };

/// A kernel that runs sequences of small groups.
struct ChainSpec {
  /// The group of the fold that comes first, if any.
  int lead = graph::kNone;
  std::vector<int> links{};
  /// By group.
  std::vector<int> numbers{};
  int threads = 0;
  std::size_t scratch_bytes = 0;
};

/// Which of a kernel spec's kernels a run needs. Each assumes more; see `emit::Piece`.
enum class Variant { none, general, aligned, uniform };

class Prepared {
 public:
  Prepared(const std::shared_ptr<const graph::Graph>& graph, plan::Plan chosen,
           const graph::Sizes& run_sizes, const plan::Machine& machine, bool exact,
           ChainContents chain_contents = ChainContents::linked_groups);

  const graph::Graph& graph() const { return *graph_; }
  const plan::Machine& machine() const { return machine_; }
  /// Whether it serves a run of these sizes.
  bool fits(const graph::Sizes& run_sizes) const;

  /// The same groups, each launched by itself, as chunks need them. Planned when first asked for.
  const Prepared& kernel_by_kernel() const;

  /// The groups' kernel specs, then the copies, which are planned when first asked for.
  const KernelSpec& kernel_spec(int number) const;
  int spec_count() const { return static_cast<int>(kernel_specs.size() + copies_.size()); }
  /// The kernel spec that copies an input, or the initial field of a carry.
  int copy_spec(graph::FieldId field) const { return copy_numbers_.at(field); }
  /// Kernels are numbered as the kernel specs are. Those that hold several groups follow, and then
  /// the point pass of each group.
  int chain_kernel(int chain) const { return spec_count() + chain; }
  int part_kernel(int part) const { return chain_kernel(static_cast<int>(chains.size())) + part; }
  /// The chain that runs a step of several groups.
  int chain_of(const LaunchStep& step) const;
  int point_kernel(int group) const {
    return part_kernel(static_cast<int>(gpu_parts().size())) + group;
  }
  int kernel_count() const { return point_kernel(static_cast<int>(kernel_specs.size())); }
  /// On a CPU, a part has no kernel of its own.
  std::span<const std::shared_ptr<PreparedPart>> gpu_parts() const {
    return std::span(parts).first(plan.target == plan::Target::gpu ? parts.size() : 0);
  }
  /// Has each part's kernel replace its groups'.
  void choose_parts(std::vector<Variant>& variants) const;
  /// Those of the groups that are chosen.
  void choose_point_passes(std::vector<Variant>& variants) const;

  codegen::Source source(int kernel, Variant variant) const;
  /// Of all kernels in all variants, with that of every chainable group.
  std::vector<codegen::Source> every_source() const;
  /// Sets `kernels[i]` to the kernel of `variants[i]`. False if one is not loaded yet.
  bool find_kernels(std::span<const Variant> variants,
                    std::vector<const device::Kernel*>& kernels) const;
  /// The same, compiling those that are new. Throws if a part cannot be resident.
  void load_kernels(device::Backend& backend, std::span<const Variant> variants,
                    std::vector<const device::Kernel*>& kernels) const;

  const plan::Plan plan;
  const graph::Sizes sizes;
  /// Without the parts if one of their loops has no step, which only a copy can take.
  plan::Schedule schedule;
  LaunchOrder order;
  MemoryPlan memory;
  std::vector<ChainSpec> chains;
  /// One for each group of the schedule.
  std::vector<KernelSpec> kernel_specs;
  PreparedParts parts;

 private:
  struct Copy {
    graph::FieldId field = graph::kNone;
    std::once_flag planned;
    std::optional<KernelSpec> kernel_spec;
  };

  void add_copy(graph::FieldId field);
  KernelSpec plan_copy(graph::FieldId field) const;
  void add_chains();
  std::vector<int> chainable_groups() const;
  emit::Chain generate(const ChainSpec& chain, Variant of_lead) const;
  bool skips_loop_of_part(const graph::Sizes& run_sizes) const;

  std::shared_ptr<const graph::Graph> graph_;
  plan::Machine machine_;
  bool exact_;
  ChainContents chain_contents_;
  std::vector<graph::LoopId> loops_of_parts_;
  std::map<graph::FieldId, int> copy_numbers_;
  mutable std::deque<Copy> copies_;
  mutable std::once_flag parts_removed_;
  mutable std::unique_ptr<const Prepared> kernel_by_kernel_;
  mutable std::mutex mutex_;
  mutable std::vector<std::array<std::shared_ptr<const device::Kernel>, 4>> kernels_;
};

}  // namespace headrace::execute
