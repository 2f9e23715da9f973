// The one interface to a way of computing a group. src/kinds has a folder for each.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "plan/layout.hpp"

namespace headrace::kernels {
struct Cut;
struct Header;
}  // namespace headrace::kernels
namespace headrace::emit {
class Function;
struct Box;
struct Worker;
}  // namespace headrace::emit
namespace headrace::graph {
struct Sizes;
}

namespace headrace::plan {

struct Workload {
  graph::Extents extents;
  std::int64_t frames;
  /// Of every field.
  std::span<const graph::Extents> fields;
};

/// A rough model of one launch, which takes all the fused steps. It only has to rank configs.
struct Cost {
  double seconds;
  double bytes_read;
  double bytes_written;
};

/// A group that is laid out for a machine.
struct Kernel {
  const graph::Graph& graph;
  const Group& group;
  const KernelConfig& config;
  const Layout& layout;
  const Machine& machine;
};

class KernelKind {
 public:
  struct Traits {
    /// Its name in a plan.
    Kind name;
    Form form = Form::direct;
    /// It has a "tile", and cuts a box into tasks. Otherwise its work is numbered in shares.
    bool has_tile = false;
    /// It keeps nodes for their neighbours' windows, so it gains nothing without a halo.
    bool shares_cells = false;
    /// It loads an array along its `inner_axis`, whichever that is.
    bool transposes = false;
    /// A thread takes an element through every stage, with no scratch area.
    bool runs_to_completion = false;
    /// Warps keep their nodes in registers. There is a kernel for aligned lanes.
    bool has_lanes = false;
    /// It can keep to the tasks that a group's points bear on.
    bool finds_points = false;
    std::int64_t most_extent = std::numeric_limits<std::int64_t>::max();
  };

  explicit KernelKind(const Traits& own) : traits(own) {}
  virtual ~KernelKind() = default;

  // Candidates.

  /// Whether a group may end in this stage.
  virtual bool takes(const graph::Stage& last) const = 0;
  /// Why it does not suit a group under any config; empty if it may.
  virtual std::string obstacle(const Group& /*group*/) const { return {}; }
  /// The most that each setting may be.
  virtual KernelConfig most(const Group& /*group*/) const { return {}; }
  /// The variations of `base` that are worth pricing. Some may not be legal.
  virtual std::vector<KernelConfig> candidates(const Group& /*group*/,
                                               const KernelConfig& base) const {
    return {base};
  }
  /// A candidate with the settings that follow from the sizes.
  virtual KernelConfig fitted(KernelConfig config, const Workload& /*workload*/) const {
    return config;
  }
  /// The depths that are worth pricing. A depth is a launch argument, so costs no compile.
  virtual std::vector<int> depths(const Kernel& /*kernel*/, const Workload& /*workload*/) const {
    return {1};
  }

  // Layout. The settings are in range, and `layout` has its tile.

  virtual void lay_out(const graph::Graph& graph, const Group& group, const KernelConfig& config,
                       const Machine& machine, Layout& layout) const = 0;
  /// The axis along which `depth` counts.
  virtual int depth_axis(const Group& group) const { return group.rank > 1 ? kY : kX; }

  // Cost.

  virtual Cost estimate(const Kernel& kernel, const Workload& workload) const = 0;
  /// By how much each element takes longer in a launch of only these extents.
  virtual double slowing(const Kernel& /*kernel*/, const graph::Extents& /*part*/) const {
    return 1;
  }

  // Source: the body of a function that computes a worker's share of a box.

  virtual void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const = 0;

  // Launch geometry.

  /// Segments, shares or points, which a launch may take singly; 0 for a kind with tasks.
  virtual std::int64_t shares(const graph::Graph& /*graph*/, const Group& /*group*/,
                              const graph::Sizes& /*sizes*/) const {
    return 0;
  }
  /// Of `Header::depth`, in a launch of the whole domain.
  virtual std::int64_t launch_depth(const graph::Graph& /*graph*/, const Group& /*group*/,
                                    const KernelConfig& config,
                                    const graph::Sizes& /*sizes*/) const {
    return config.depth;
  }
  /// How it cuts `part` of one axis into tasks.
  virtual kernels::Cut cut(const Kernel& kernel, int axis, graph::Interval part,
                           std::int64_t extent) const = 0;
  /// Enough to keep the machine busy. A kernel is right with any number.
  virtual std::int64_t blocks(const Kernel& kernel, const kernels::Header& header) const = 0;
  /// Adapts a launch that takes only some of a run.
  virtual void fill_machine(const Kernel& /*kernel*/, kernels::Header& /*header*/) const {}
  /// Adapts a launch of whole frames. `wave` gives the blocks that the machine holds at once.
  virtual void even_out_waves(const Kernel& /*kernel*/,
                              const std::function<std::int64_t()>& /*wave*/,
                              kernels::Header& /*header*/) const {}
  /// Adapts a launch that has its kernel to itself. If that then needs another before it, to clear
  /// its result, this gives true and the header of that one.
  virtual bool clears_first(const Kernel& /*kernel*/, const graph::Sizes& /*sizes*/,
                            kernels::Header& /*header*/, kernels::Header& /*clearing*/) const {
    return false;
  }

  const Traits traits;
};

/// Those that may compute a group that ends in `last`. src/kinds defines this.
std::vector<const KernelKind*> kinds_for(const graph::Stage& last, Target target);
/// The one of that name among them, or null.
const KernelKind* find_kind(const graph::Stage& last, Kind name, Target target);
/// Why there is none.
std::string_view missing_kind(const graph::Stage& last, Kind name);

inline std::vector<KernelConfig> candidate_configs(const KernelKind& kind, const Group& group,
                                                   const Workload& workload) {
  auto configs = kind.candidates(group, {.kind = kind.traits.name, .steps = group.steps});
  for (KernelConfig& config : configs) config = kind.fitted(std::move(config), workload);
  return configs;
}
inline Cost estimate(const Kernel& kernel, const Workload& workload) {
  return kernel.layout.kind->estimate(kernel, workload);
}

}  // namespace headrace::plan
