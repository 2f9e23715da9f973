#include "codegen/arguments.hpp"
#include "kinds/direct/direct.hpp"
#include "kinds/gpu_model.hpp"

namespace headrace::kinds {
namespace {

// These figures were set on pipelines of many small stages, such as pyramids, and are not fitted.
constexpr double kWarpsIssuedPerCycle = 3.4;
constexpr double kLoadCycles = 1100;
constexpr double kLoneCycles = 5;
constexpr double kTapCost = 1.2;
constexpr double kGlobalTapCost = 5;
constexpr double kEdgePathFactor = 1.8;
constexpr double kSharedWordTapCost = 2;
constexpr double kWideWordTapCost = 2;
constexpr double kTableTapCost = 1;
constexpr double kPatchTapCost = 1;
// Of each plane of a window that comes from L2, and of finding a thread's place in the next plane.
constexpr double kFarPlaneCost = 8;
constexpr double kNextPlaneCost = 30;
constexpr double kFewArrays = 16;
constexpr double kStrayFactor = 10;
constexpr double kSplitSectorShare = 0.75;

class DirectModel final : public GpuModel {
 public:
  using GpuModel::GpuModel;

  double factor() const { return is_cached() ? rates_.direct_cached_factor : rates_.direct_factor; }

 private:
  bool has_patches() const { return !group.finer.empty() || !layout.tables.empty(); }

  bool takes_words(const graph::Read& read) const {
    if (has_patches() || group.inlines() || !plan::fills_words(graph, read)) return false;
    const std::int64_t size = type_of(read).size;
    return config.width * size % 16 == 0 && workload_.extents[kX] * size % 16 == 0;
  }

  /// Of one tap on memory in a direct or collective group.
  double tap_cost(const Node& node, const graph::Read& read, int port) const {
    const graph::Type& type = type_of(read);
    const double words = words_of(type);
    if (std::ranges::count(layout.tables, port, &plan::Table::port) > 0) return kTableTapCost;
    if (has_patches() && plan::tiling_of(graph, node.stage, read)) return kPatchTapCost * words;
    if (takes_words(read)) return kWideWordTapCost * words;
    // The places of a gather mostly follow the element's, so a compact warp touches few lines.
    if (read.kind == graph::ReadKind::whole && graph.fields[read.source].rank > 1) {
      const double columns = std::min<double>(layout.tile[kX], kWarpSize * config.width);
      const double rows = layout.kind->traits.has_tile ? kWarpSize * config.width / columns : 1;
      return words * rates_.gathered_row * (rows + rates_.gather_slope * columns);
    }
    const graph::AxisMap map = read.map_of(kX);
    const bool steady = read.kind != graph::ReadKind::whole && map.variable == kNone;
    const double step = steady ? std::abs(1.0 * map.constant.scale) / map.constant.divisor : 1;
    // How far apart the taps of neighbouring threads lie, in words.
    const double apart = layout.kind->traits.has_tile && layout.tile[kX] == config.width
                             ? std::min(extent(kX), 4.0 * config.width)
                             : config.width;
    const double spread =
        std::max<double>(apart, config.width) * std::min<double>(type.size, 4) / 4 * step;
    const bool are_adjacent = apart == config.width || extent(kX) <= apart;
    const bool shares_words = steady && are_adjacent && type.size < 4 && spread >= 2 &&
                              map.constant.divisor == 1 &&
                              read.window[kX].low != read.window[kX].high;
    return shares_words ? kSharedWordTapCost
                        : words * (kGlobalTapCost + 1.3 * std::max(spread - 1, 0.0));
  }

  double taps_cost(const Node& node) const {
    double cost = 0;
    for (const auto& [read, operand] : links_of(graph, node)) {
      if (operand.port == kNone) continue;
      double tap = 0;
      if (operand.inlined == kNone) {
        tap = tap_cost(node, read, operand.port);
        const graph::AxisWindow planes = read.window[kZ];
        if (read.map_of(kZ).follows != kNone)
          cost += kFarPlaneCost * std::min<double>(planes.high - planes.low, read.tap_count() - 1) /
                  layout.tile[kZ];
      } else {
        // In a patch, nothing is computed twice.
        const bool once = has_patches() && plan::tiling_of(graph, node.stage, read);
        tap = taps_cost(group.inlined[operand.inlined]) - (once ? kInlinedCallTaps * kTapCost : 0);
      }
      cost += tap * read.tap_count();
    }
    return cost;
  }

  /// Elements that take the slowest path: all if a table does not fit, and those of a finer stage
  /// that no patch holds.
  double stray_elements() const {
    const auto too_long = [&](const plan::Table& table) {
      return workload_.fields[group.ports[table.port].field][kX] > config.table;
    };
    double strays = std::ranges::any_of(layout.tables, too_long) ? elements_ : 0;
    for (const plan::Finer& finer : group.finer) {
      const double held = graph::volume(workload_.fields[group.ports[finer.port].field]);
      strays += std::max(held * workload_.frames / graph::volume(finer.scale) - elements_, 0.0);
    }
    return strays;
  }

  /// The share of a row's time that is added by its two ends, where a warp waits for the threads
  /// that take their elements one by one.
  double share_at_edges() const {
    const auto moves = [&](graph::StageId stage) {
      return std::ranges::any_of(graph.stages[stage].reads, [&](const graph::Read& read) {
        return (read.window[kX].low != 0 || read.window[kX].high != 0) &&
               !plan::tiling_of(graph, stage, read) && !takes_words(read);
      });
    };
    if (config.width == 1 || std::ranges::none_of(group.stages, moves)) return 0;
    return kEdgePathFactor * std::min(2.0 * kWarpSize * config.width / extent(kX), 1.0);
  }

  /// A tile's row of one sector brings in a second for any tap beside the element.
  bool splits_sectors() const {
    constexpr std::int64_t kSectorBytes = 32;
    const auto splits = [&](const graph::Read& read) {
      return read.plain() && read.window[kX].low != read.window[kX].high &&
             layout.tile[kX] * static_cast<std::int64_t>(type_of(read).size) <= kSectorBytes;
    };
    return layout.tile[kX] < extent(kX) && std::ranges::any_of(group.stages, [&](auto stage) {
             return std::ranges::any_of(graph.stages[stage].reads, splits);
           });
  }

  Limits limits(bool cached) const override {
    const double planes = layout.tile[kZ];
    // Many arrays are mostly packed, and then share their addresses.
    const double arrays = group.ports.size();
    const double ports =
        codegen::first_alike(graph, group).empty() ? 8 * arrays : std::max(3 * arrays, 44.0);
    double work = (20 + ports + (planes > 1 ? kNextPlaneCost : 0)) / config.width;
    for (const Node& node : group.nodes) work += work_of(node, kTapCost, 1) + taps_cost(node);
    const double cycles_per_element = work / machine.cores / kWarpSize / kWarpsIssuedPerCycle;
    Limits found{.issuing = cycles_per_element * elements_,
                 .waiting = 0,
                 .bandwidth = cached ? 1.5 : 0.85,
                 .halo_misses = 0.5,
                 .norm = 2,
                 .launch_microseconds = 2};
    if (!layout.kind->traits.has_tile) return found;
    if (splits_sectors()) found.bandwidth *= kSplitSectorShare;
    const int down = layout.kind->depth_axis(group);
    const double tiles = std::ceil(task_[down] / layout.tile[down]);
    const double task = tiles * work * (1 + share_at_edges()) * graph::volume(layout.tile) +
                        (has_patches() ? 350.0 : 200.0) * layout.threads;
    const bool is_large = !group.finer.empty() || arrays > kFewArrays;  // in registers
    const double waves = std::ceil(tasks_per_core() * layout.threads / (is_large ? 768 : 1536));
    found.issuing = tasks_per_core() * task / kWarpSize / kWarpsIssuedPerCycle +
                    kStrayFactor * cycles_per_element * stray_elements();
    // A thread's own instructions show only in the last wave, and not beside waits for memory.
    const double alone = has_patches() || !cached ? 0 : kLoneCycles * work * config.width;
    found.waiting = tiles * planes * (waves * kLoadCycles + alone);
    return found;
  }
};

}  // namespace

Cost estimate_gpu_direct(const Kernel& kernel, const Workload& workload) {
  const DirectModel model(kernel, workload);
  Cost cost = model.cost();
  cost.seconds *= model.factor();
  return cost;
}

}  // namespace headrace::kinds
