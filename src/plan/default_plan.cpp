#include "plan/default_plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <span>

#include <headrace/error.hpp>

#include "plan/kind.hpp"

namespace headrace::plan {
namespace {

using graph::Graph;
using graph::LoopId;
using graph::StageId;

constexpr int kLongestGroup = 16;
constexpr std::size_t kShortGroup = 4;
constexpr int kMostNodes = 48;
constexpr int kMostInlinedCalls = 96;
/// Deeper patches take seconds more to compile.
constexpr int kMostPatchCalls = 32;
constexpr double kMostRepeats = 4.5;
constexpr std::int64_t kNarrowRow = 16;
constexpr std::int64_t kManyPlanes = 32;
constexpr std::size_t kMostValueBytes = 16000;
constexpr std::int64_t kAssumedSteps = 840;
/// Unrolling delays the first result, so it has to gain this much for each further slice.
constexpr double kPriceOfUnrolling = 0.01;
/// What is this many times as dear as the best is not looked into, which spares most of the search.
constexpr double kHopeless = 2.5;
constexpr std::size_t kFewDepths = 6;
constexpr double kUnpriced = std::numeric_limits<double>::infinity();

/// A plan made for the actual sizes has to beat the one for large arrays by this much. Otherwise
/// every size of photograph would compile kernels of its own. A simulation keeps its size.
constexpr double kWorthwhileRatio = 1.15;
constexpr double kWorthwhileLoopRatio = 1.03;
constexpr double kWorthwhileGpuSeconds = 30e-6;
constexpr double kWorthwhileCpuSeconds = 300e-6;
/// A plan that needs no compile may be this much dearer, and by one of those margins.
constexpr double kKeptRatio = 1.1;

struct Choice {
  std::vector<StageId> stages{};
  KernelConfig config{};
  /// Over all the steps of its loops.
  double seconds = kUnpriced;
};

class Planner {
 public:
  Planner(const Graph& graph, const Machine& machine, const WordLimits& limits)
      : graph_(graph), machine_(machine), limits_(limits) {}

  /// Cuts every body into runs of stages, in the cheapest way. Runs cannot form a cycle.
  std::vector<Choice> search(const graph::Sizes& sizes) const {
    std::vector<Choice> choices;
    for (LoopId scope = kNone; scope < std::ssize(graph_.loops); ++scope) {
      std::vector<StageId> run;
      for (const graph::Item item : graph_.body_of(scope)) {
        if (item.stage != kNone && !graph_.stages[item.stage].is_hidden) {
          if (graph_.stages[item.stage].is_named_in_plans()) run.push_back(item.stage);
        } else {
          partition(std::exchange(run, {}), sizes, choices);
        }
      }
      partition(run, sizes, choices);
    }
    return choices;
  }

  /// Prices a plan at other sizes, changing only its launch arguments.
  std::vector<Choice> refit(const Plan& plan, const graph::Sizes& sizes) const {
    std::vector<Choice> choices;
    choices.reserve(plan.groups.size());
    for (const GroupPlan& group : plan.groups)
      choices.push_back(refit({stages_of(graph_, group), group.config}, sizes));
    return choices;
  }

  Choice refit(const Choice& choice, const graph::Sizes& sizes) const {
    Choice best{choice.stages, choice.config};
    const KernelConfig& config = choice.config;
    const KernelKind* kind =
        find_kind(closing_stage(graph_, choice.stages), config.kind, machine_.target);
    if (kind == nullptr) return best;
    const Group group = fuse(graph_, choice.stages, config.steps, kind->traits.form);
    consider(group, config, sizes, best);
    return best;
  }

 private:
  void partition(std::span<const StageId> stages, const graph::Sizes& sizes,
                 std::vector<Choice>& choices) const {
    std::vector<double> total(stages.size() + 1, kUnpriced);
    std::vector<Choice> last(stages.size() + 1);
    total[0] = 0;
    for (std::size_t end = 1; end <= stages.size(); ++end) {
      for (std::size_t count = 1; count <= std::min<std::size_t>(end, kLongestGroup); ++count) {
        Choice choice = best_config(stages.subspan(end - count, count), sizes);
        if (count > kShortGroup && choice.seconds < kUnpriced &&
            choice.seconds > kHopeless * (total[end] - total[end - count]))
          break;
        if (count > 1 && total[end - count] + choice.seconds >= total[end]) continue;
        total[end] = total[end - count] + choice.seconds;
        last[end] = std::move(choice);
      }
    }
    const auto first = std::ssize(choices);
    for (std::size_t end = stages.size(); end > 0; end -= names_of(graph_, last[end].stages).size())
      choices.insert(choices.begin() + first, last[end]);
  }

  Choice best_config(std::span<const StageId> named, const graph::Sizes& sizes) const {
    const std::vector<StageId> stages = graph_.with_owned(named);
    Choice best{.stages = stages};
    if (named.size() > 1 && (stages.size() > kMostNodes || value_bytes(stages) > kMostValueBytes))
      return best;
    const LoopId scope = graph_.stages[stages[0]].scope;
    // A CPU's steps share their code, so a functor's several results cost it no more than one.
    const auto nodes = std::ssize(machine_.target == Target::cpu ? named : std::span(stages));
    for (const int steps : {1, 2, 3, 4, 5, 6, 8, 10, 12}) {
      if (steps > 1 && (steps * nodes > kMostNodes || steps > step_count(scope))) break;
      for (const KernelKind* kind : kinds_for(closing_stage(graph_, stages), machine_.target)) {
        if (!fusion_obstacle(graph_, stages, steps, kind->traits.form).empty()) continue;
        const Group group = fuse(graph_, stages, steps, kind->traits.form);
        if (kind->traits.shares_cells && group.halo == kNoHalo &&
            !(kind->traits.transposes && loads_across_rows(group)))
          continue;
        if (recomputes_too_much(group, sizes)) continue;
        if (!group.finer.empty() && calls_per_element(graph_, group) > kMostPatchCalls) continue;
        for (const KernelConfig& config : configs_for(group, *kind, sizes))
          consider(group, config, sizes, best);
      }
    }
    return best;
  }

  /// A direct group gets the config that is best for long rows, so the levels of a pyramid share
  /// it. One that is as large as a loop's fields runs often enough to have its own.
  std::vector<KernelConfig> configs_for(const Group& group, const KernelKind& kind,
                                        const graph::Sizes& sizes) const {
    std::vector<KernelConfig> configs =
        candidate_configs(kind, group, {sizes.extents[group.domain], sizes.frames, sizes.extents});
    const std::int64_t calls = group.inlines() ? calls_per_element(graph_, group) : 0;
    std::erase_if(configs, [&](const KernelConfig& config) {
      return calls * config.width * config.rows * config.unroll > kMostInlinedCalls;
    });
    if (!kind.traits.has_tile || kind.traits.shares_cells || configs.empty() ||
        (machine_.target == Target::gpu && is_carried(group)))
      return configs;

    const graph::Extents& actual = sizes.extents[group.domain];
    graph::Extents large{1, 1, group.rank > 1 ? 8192 : 1, group.rank > 1 ? 8192 : 1 << 26};
    if (group.rank > 1 && actual[kX] <= kNarrowRow && actual[kY] > kNarrowRow * kNarrowRow)
      large = {1, 1, 1 << 24, 4};
    // A task may take several planes, to share what they all read.
    if (machine_.target == Target::cpu) {
      std::copy_n(actual.begin(), kY, large.begin());
    } else if (actual[graph::kZ] >= kManyPlanes) {
      large[graph::kZ] = kManyPlanes;
    }
    const std::vector<graph::Extents> fields(sizes.extents.size(), graph::kUnitExtents);
    // Whether tables fit depends on the sizes.
    std::map<int, std::pair<double, KernelConfig>> best_by_table;
    for (KernelConfig config : configs) {
      const Layout layout = lay_out(graph_, group, config, machine_);
      if (!layout.obstacle.empty()) continue;
      config.depth = machine_.target == Target::gpu ? 8 : 1;
      const double seconds =
          estimate({graph_, group, config, layout, machine_}, {large, 1, fields}).seconds;
      auto& best = best_by_table.try_emplace(config.table, seconds, config).first->second;
      if (seconds < best.first) best = {seconds, config};
    }
    configs.clear();
    for (const auto& [table, best] : best_by_table) configs.push_back(best.second);
    return configs;
  }

  /// What a functor costs is not known, so one is inlined only where it is repeated a few times.
  bool recomputes_too_much(const Group& group, const graph::Sizes& sizes) const {
    std::vector<double> calls(group.inlined.size());
    bool unbounded = false;
    const auto add_reads = [&](const Node& node, double times) {
      for (std::size_t index = 0; index < node.operands.size(); ++index) {
        const graph::Read& read = graph_.stages[node.stage].reads[index];
        if (node.operands[index].inlined == kNone) continue;
        calls[node.operands[index].inlined] += times * static_cast<double>(read.tap_count());
        unbounded |= read.kind == graph::ReadKind::whole;
      }
    };
    for (const Node& node : group.nodes)
      add_reads(node, static_cast<double>(graph::volume(sizes.extents[group.domain])));
    for (std::size_t index = calls.size(); index-- > 0;) {
      const Node& node = group.inlined[index];
      if (calls[index] > kMostRepeats * static_cast<double>(graph::volume(
                                            sizes.extents[graph_.stages[node.stage].result])))
        return true;
      add_reads(node, calls[index]);
    }
    return unbounded;
  }

  void consider(const Group& group, KernelConfig config, const graph::Sizes& sizes,
                Choice& best) const {
    const Layout layout = lay_out(graph_, group, config, machine_);
    if (!layout.obstacle.empty()) return;
    const Workload workload{sizes.extents[group.domain], sizes.frames, sizes.extents};
    for (const StageId stage : group.stages) {
      const auto limit = limits_.find({stage, config.kind});
      if (limit != limits_.end() && layout.live_words > limit->second) return;
    }
    const Kernel kernel{graph_, group, config, layout, machine_};
    const double weight = launches(group) * (1 + kPriceOfUnrolling * (config.unroll - 1));
    const auto price = [&](int depth) {
      config.depth = depth;
      return size_obstacle(group, config, layout, workload.extents, workload.frames).empty()
                 ? weight * estimate(kernel, workload).seconds
                 : kUnpriced;
    };
    const std::vector<int> depths = layout.kind->depths(kernel, workload);
    if (depths.size() > kFewDepths && price(depths[depths.size() / 2]) > kHopeless * best.seconds)
      return;
    for (const int depth : depths) {
      const double seconds = price(depth);
      if (seconds < best.seconds) best = {group.stages, config, seconds};
    }
  }

  bool is_carried(const Group& group) const {
    const LoopId scope = graph_.stages[group.stages[0]].scope;
    return scope != kNone &&
           std::ranges::any_of(graph_.loops[scope].carries, [&](graph::Carry carry) {
             return graph_.fields[carry.next].domain == graph_.fields[group.domain].domain;
           });
  }

  bool loads_across_rows(const Group& group) const {
    return std::ranges::any_of(
        group.nodes, [&](const Node& node) { return inner_axis_of(graph_, group, node) != kX; });
  }

  std::size_t value_bytes(std::span<const StageId> stages) const {
    std::size_t bytes = 0;
    for (const StageId id : stages) {
      const graph::Stage& stage = graph_.stages[id];
      bytes += stage.functor_type != nullptr ? stage.functor_type->size : 0;
      for (const graph::Read& read : stage.reads) bytes += 128 + read.fill.size();
    }
    return bytes;
  }

  std::int64_t step_count(LoopId scope) const {
    if (scope == kNone || graph_.is_watch(scope)) return 1;
    const graph::Expression& steps = *graph_.loops[scope].steps;
    return steps.op == graph::Expression::Op::constant ? std::max<std::int64_t>(steps.value, 1)
                                                       : kAssumedSteps;
  }

  /// A step that is left over counts as half a launch.
  double launches(const Group& group) const {
    LoopId scope = graph_.stages[group.stages[0]].scope;
    const std::int64_t whole = step_count(scope) / group.steps;
    double count =
        static_cast<double>(whole) + 0.5 * static_cast<double>(step_count(scope) % group.steps);
    while (scope != kNone) {
      scope = graph_.loops[scope].parent;
      count *= static_cast<double>(step_count(scope));
    }
    return only_hands_on(graph_, group) ? count * kShareOfRotation : count;
  }

  const Graph& graph_;
  const Machine& machine_;
  const WordLimits& limits_;
};

/// False if the inputs' shapes are related in some way that they no longer meet.
bool is_inferred(const Graph& graph, graph::Sizes& sizes) try {
  infer_sizes(graph, sizes);
  return true;
} catch (const Error&) {
  return false;
}

/// The sizes for large inputs. Tables of a lower rank and short leading axes stay as they are. So
/// do a CPU's volumes, which come in few sizes, and gain much from tiles that fit them.
graph::Sizes large_sizes(const Graph& graph, const graph::Sizes& actual, Target target) {
  constexpr std::array<std::int64_t, kAxes + 1> kExtentByCount{1, 1 << 25, 6000, 336, 78};
  constexpr std::int64_t kShortAxis = 16;
  int highest_rank = 0;
  for (const graph::Port& input : graph.inputs)
    highest_rank = std::max(highest_rank, graph.fields[input.field].rank);
  graph::Sizes sizes = actual;
  sizes.frames = 1;
  for (const graph::Port& input : graph.inputs) {
    const int rank = graph.fields[input.field].rank;
    if (rank < std::min(highest_rank, 2)) continue;
    graph::Extents& extents = sizes.extents[input.field];
    int first = graph::first_axis(rank);
    while (first < kY && extents[first] <= kShortAxis) ++first;
    if (target == Target::cpu && first < kY) continue;
    std::fill(extents.begin() + first, extents.end(), kExtentByCount[kAxes - first]);
  }
  return is_inferred(graph, sizes) ? sizes : actual;
}

double total_seconds(const std::vector<Choice>& choices) {
  double seconds = 0;
  for (const Choice& choice : choices) seconds += choice.seconds;
  return seconds;
}

Plan plan_of(const Graph& graph, const std::vector<Choice>& choices, Target target) {
  Plan plan{.target = target};
  for (const Choice& choice : choices)
    plan.groups.push_back({names_of(graph, choice.stages), choice.config});
  return plan;
}

}  // namespace

std::vector<StageId> stages_of(const Graph& graph, const GroupPlan& group) {
  std::vector<StageId> stages;
  // Stages that passes have replaced keep their names, but come last.
  const auto stage_named = [&](const std::string& name) {
    return std::ranges::find_if(graph.stages, [&](const graph::Stage& stage) {
      return stage.name == name && stage.is_named_in_plans();
    });
  };
  stages.reserve(group.stages.size());
  for (const std::string& name : group.stages)
    stages.push_back(static_cast<StageId>(stage_named(name) - graph.stages.begin()));
  return graph.with_owned(stages);
}

Plan default_plan(const Graph& graph, const graph::Sizes& sizes, const Machine& machine,
                  const WordLimits& limits, std::span<const Plan> compiled) {
  const Planner planner(graph, machine, limits);
  std::vector<Choice> general = planner.search(large_sizes(graph, sizes, machine.target));
  for (Choice& choice : general) choice = planner.refit(choice, sizes);
  const std::vector<Choice> fitted = planner.search(sizes);
  const double margin =
      machine.target == Target::gpu ? kWorthwhileGpuSeconds : kWorthwhileCpuSeconds;
  const bool worthwhile =
      (graph.loops.empty() ? total_seconds(fitted) * kWorthwhileRatio + margin
                           : total_seconds(fitted) * kWorthwhileLoopRatio) < total_seconds(general);

  std::vector<Choice> chosen = worthwhile ? fitted : general;
  double most = total_seconds(chosen) * kKeptRatio + margin;
  for (const Plan& earlier : compiled) {
    std::vector<Choice> kept = planner.refit(earlier, sizes);
    if (total_seconds(kept) >= most) continue;
    most = total_seconds(kept);
    chosen = std::move(kept);
  }
  return plan_of(graph, chosen, machine.target);
}

std::vector<Plan> ranked_plans(const Graph& graph, const graph::Sizes& sizes,
                               const Machine& machine, std::span<const Plan> plans) {
  const WordLimits none;
  std::multimap<double, Plan> by_seconds;
  for (const Plan& plan : plans) {
    const std::vector<Choice> choices = Planner(graph, machine, none).refit(plan, sizes);
    if (total_seconds(choices) < kUnpriced)
      by_seconds.emplace(total_seconds(choices), plan_of(graph, choices, machine.target));
  }
  const auto ranked = std::views::values(by_seconds);
  return {ranked.begin(), ranked.end()};
}

graph::Sizes resized(const Graph& graph, const graph::Sizes& actual, double elements, bool ragged) {
  constexpr std::int64_t kMostChannels = 4;
  constexpr double kMostGrowth = 1024;
  const auto axes_over = [&](std::int64_t least) {
    std::ptrdiff_t most = 0;
    for (const graph::Port& input : graph.inputs)
      most = std::max(most, std::ranges::count_if(actual.extents[input.field],
                                                  [&](auto extent) { return extent > least; }));
    return most;
  };
  const std::int64_t kept =
      axes_over(kMostChannels) < std::min<std::ptrdiff_t>(axes_over(1), 2) ? 1 : kMostChannels;
  const double axes = std::max<double>(axes_over(kept), 1);
  const std::int64_t side = graph::round_up(std::llround(std::pow(elements, 1 / axes)), 16);
  graph::Sizes sizes = actual;
  sizes.frames = 1;
  for (const graph::Port& input : graph.inputs) {
    for (std::int64_t& extent : sizes.extents[input.field])
      extent = extent > kept || extent == 0 ? side + (ragged ? 1 : 0) : extent;
  }
  const auto is_huge = [&](const graph::Extents& extents) {
    return graph::real_volume(extents) > kMostGrowth * elements;
  };
  return is_inferred(graph, sizes) && std::ranges::none_of(sizes.extents, is_huge) ? sizes : actual;
}

int best_depth(const Graph& graph, const graph::Sizes& sizes, const Machine& machine, Fused fused,
               int registers) {
  fused.layout.reported_registers = registers;
  const Kernel kernel = fused.on(graph, machine);
  const Workload workload{sizes.extents[fused.group.domain], sizes.frames, sizes.extents};
  std::pair best{kUnpriced, fused.config.depth};
  for (const int depth : fused.kind().depths(kernel, workload)) {
    fused.config.depth = depth;
    if (size_obstacle(fused.group, fused.config, fused.layout, workload.extents, sizes.frames)
            .empty())
      best = std::min(best, {estimate(kernel, workload).seconds, depth});
  }
  return best.second;
}

}  // namespace headrace::plan
