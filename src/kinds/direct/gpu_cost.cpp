#include "kinds/direct/direct.hpp"
#include "kinds/gpu_model.hpp"

namespace headrace::kinds {
namespace {

constexpr double kSharedWordTapCost = 2;
constexpr double kWideWordTapCost = 2;
constexpr double kTableTapCost = 1;
constexpr double kPatchTapCost = 1;
// Of each plane of a window that comes from L2, and of finding a thread's place in the next plane.
constexpr double kFarPlaneCost = 8;
constexpr double kNextPlaneCost = 30;
constexpr double kStrayFactor = 10;
constexpr double kEdgePathFactor = 1.8;

class DirectModel final : public GpuModel {
 public:
  using GpuModel::GpuModel;

 private:
  bool has_patches() const { return !group_.finer.empty() || !layout_.tables.empty(); }

  bool takes_words(const graph::Read& read) const {
    if (!plan::fills_words(graph_, read)) return false;
    const auto size = static_cast<std::int64_t>(graph_.fields[read.source].type->size);
    return config_.width * size % 16 == 0 && workload_.extents[kX] * size % 16 == 0;
  }

  /// Of one tap on memory in a direct or collective group.
  double tap_cost(const Node& node, const graph::Read& read, int port) const {
    const graph::Type& type = *graph_.fields[read.source].type;
    const auto words = static_cast<double>(words_of(type));
    if (std::ranges::count(layout_.tables, port, &plan::Table::port) > 0) return kTableTapCost;
    if (has_patches() && plan::tiling_of(graph_, node.stage, read)) return kPatchTapCost * words;
    if (takes_words(read)) return kWideWordTapCost * words;
    const graph::AxisMap map = read.map_of(kX);
    const bool steady = read.kind != graph::ReadKind::whole && map.variable == kNone;
    // How far apart the taps of neighbouring threads lie, in words.
    const double spread = config_.width * static_cast<double>(std::min<std::size_t>(type.size, 4)) /
                          4 *
                          (steady ? static_cast<double>(std::abs(map.constant.scale)) /
                                        static_cast<double>(map.constant.divisor)
                                  : 1);
    const bool shares_words = steady && type.size < 4 && spread >= 2 && map.constant.divisor == 1 &&
                              read.window[kX].low != read.window[kX].high;
    return shares_words ? kSharedWordTapCost
                        : words * (kGlobalTapCost + 1.3 * std::max(spread - 1, 0.0));
  }

  double taps_cost(const Node& node) const {
    double cost = 0;
    for (std::size_t index = 0; index < node.operands.size(); ++index) {
      const graph::Read& read = graph_.stages[node.stage].reads[index];
      const Operand& operand = node.operands[index];
      if (operand.port == kNone) continue;
      double tap = 0;
      if (operand.inlined == kNone) {
        tap = tap_cost(node, read, operand.port);
        const graph::AxisWindow planes = read.window[graph::kZ];
        if (read.map_of(graph::kZ).follows != kNone)
          cost += kFarPlaneCost * (planes.high - planes.low) /
                  static_cast<double>(layout_.tile[graph::kZ]);
      } else {
        // In a patch, nothing is computed twice.
        const bool once = has_patches() && plan::tiling_of(graph_, node.stage, read);
        tap = taps_cost(group_.inlined[operand.inlined]) - (once ? kInlinedCallCost : 0);
      }
      cost += tap * static_cast<double>(read.tap_count());
    }
    return cost;
  }

  /// Elements that take the slowest path: all if a table does not fit, and those of a finer stage
  /// that no patch holds.
  double stray_elements() const {
    const auto too_long = [&](const plan::Table& table) {
      return workload_.fields[group_.ports[table.port].field][kX] > config_.table;
    };
    double strays = std::ranges::any_of(layout_.tables, too_long) ? elements_ : 0;
    for (const plan::Finer& finer : group_.finer) {
      const std::int64_t held = graph::volume(workload_.fields[group_.ports[finer.port].field]);
      strays += std::max(static_cast<double>(held * workload_.frames) /
                                 static_cast<double>(graph::volume(finer.scale)) -
                             elements_,
                         0.0);
    }
    return strays;
  }

  /// The share of a row's time that is added by its two ends, where a warp waits for the threads
  /// that take their elements one by one.
  double share_at_edges() const {
    const auto moves = [&](graph::StageId stage) {
      return std::ranges::any_of(graph_.stages[stage].reads, [&](const graph::Read& read) {
        return (read.window[kX].low != 0 || read.window[kX].high != 0) &&
               !plan::tiling_of(graph_, stage, read) && !takes_words(read);
      });
    };
    if (config_.width == 1 || std::ranges::none_of(group_.stages, moves)) return 0;
    const auto columns = static_cast<double>(std::max<std::int64_t>(workload_.extents[kX], 1));
    return kEdgePathFactor * std::min(2.0 * kWarpSize * config_.width / columns, 1.0);
  }

  double cycles(bool /*cached*/) const override {
    const auto planes = static_cast<double>(layout_.tile[graph::kZ]);
    double work = (20 + 8 * ports() + (planes > 1 ? kNextPlaneCost : 0)) / config_.width;
    for (const Node& node : group_.nodes) work += work_of(node) + taps_cost(node);
    const double cycles_per_element = work / machine_.cores / kWarpSize / kWarpsIssuedPerCycle;
    if (!layout_.kind->traits.has_tile) return cycles_per_element * elements_;
    const int down = layout_.kind->depth_axis(group_);
    const double tiles = std::ceil(task_[down] / static_cast<double>(layout_.tile[down]));
    const double task =
        tiles * work * (1 + share_at_edges()) * static_cast<double>(graph::volume(layout_.tile)) +
        (has_patches() ? 350.0 : 200.0) * layout_.threads;
    const double waves =
        std::ceil(tasks_per_core() * layout_.threads / (group_.finer.empty() ? 1536 : 768));
    return std::hypot(tasks_per_core() * task / kWarpSize / kWarpsIssuedPerCycle,
                      waves * tiles * planes * kLoadCycles) +
           kStrayFactor * cycles_per_element * stray_elements();
  }
};

}  // namespace

Cost estimate_gpu_direct(const Kernel& kernel, const Workload& workload) {
  return DirectModel(kernel, workload).cost();
}

}  // namespace headrace::kinds
