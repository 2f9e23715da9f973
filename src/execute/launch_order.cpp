#include "execute/launch_order.hpp"

#include <algorithm>
#include <map>

#include "codegen/kernels/arguments.hpp"

namespace headrace::execute {
namespace {

using graph::FieldId;
using graph::kNone;

/// One block gets through this much in about the time of a launch.
constexpr std::int64_t kSmallElements = 1024;
constexpr std::int64_t kSmallCalls = 4096;
/// Past one wave of blocks, each frame's chain would keep other folds waiting.
constexpr std::int64_t kMostLedFrames = 1024;
/// After fewer in a loop's graph, a launch for the totals ends sooner than a count of the blocks.
constexpr double kLeastLedElements = 1 << 23;

template <class Fields>
std::vector<FieldId> fields_of(const LaunchStep& step, Fields of_unit) {
  if (step.groups.empty()) return of_unit(plan::Unit{.loop = step.loop, .part = step.part});
  std::vector<FieldId> fields;
  for (const int group : step.groups)
    std::ranges::copy(of_unit(plan::Unit{.group = group}), std::back_inserter(fields));
  return fields;
}

bool is_small(const graph::Graph& graph, const plan::Fused& fused, const graph::Sizes& sizes) {
  std::int64_t elements = graph::volume(sizes.extents[fused.group.domain]);
  if (const graph::StageId last = fused.group.collector.stage; last != kNone) {
    elements = std::max(elements, graph::volume(sizes.extents[graph.stages[last].result]));
  }
  for (const plan::Finer& finer : fused.group.finer)
    elements =
        std::max(elements, graph::volume(sizes.extents[fused.group.ports[finer.port].field]));
  return is_chainable(fused) && elements <= kSmallElements &&
         elements * calls_per_element(graph, fused.group) <= kSmallCalls;
}

/// Whether `next` only folds the totals that `first` has found.
bool folds_totals(const graph::Graph& graph, const plan::Fused& first, const plan::Fused& next,
                  const graph::Sizes& sizes) {
  const graph::Stage& fold = graph.stages[first.group.stages.back()];
  return fold.has_cells() && sizes.frames <= kMostLedFrames &&
         graph.fields[fold.result].domain == graph.fields[next.group.domain].domain &&
         graph.fields[fold.result].rank > 0 &&
         graph::volume(sizes.extents[fold.result]) <= kernels::kMostLeadingBlocks;
}

std::vector<LaunchStep> form_steps(const graph::Graph& graph, const plan::Schedule& schedule,
                                   graph::LoopId scope, const graph::Sizes& sizes,
                                   std::span<const std::size_t> argument_bytes,
                                   bool lets_folds_lead) {
  using kernels::ChainArguments;
  std::vector<LaunchStep> steps;
  if (scope != kNone && schedule.loops[scope].part != kNone) return steps;
  std::size_t room = 0;               // in the chain that the last step may become
  const plan::Fused* lead = nullptr;  // its first group, if that is large
  for (const plan::Unit unit : schedule.body_of(scope)) {
    if (unit.group == kNone) {
      steps.push_back({.loop = unit.loop, .part = unit.part});
      room = 0;
      lead = nullptr;
      continue;
    }
    const plan::Fused& fused = schedule.groups[unit.group];
    if (!has_work(graph, fused.group, sizes) || schedule.is_rotated(unit.group)) continue;
    const bool takes_totals = lead != nullptr && folds_totals(graph, *lead, fused, sizes);
    const bool small = !argument_bytes.empty() && (takes_totals || is_small(graph, fused, sizes));
    const std::size_t bytes = small ? argument_bytes[unit.group] : 0;
    const bool suits_lead = lead == nullptr || ((takes_totals || steps.back().is_led) &&
                                                fused.layout.threads <= lead->layout.threads);
    if (small && suits_lead && bytes <= room &&
        steps.back().groups.size() < ChainArguments::kMaxLinks) {
      steps.back().is_led = lead != nullptr;
    } else {
      steps.emplace_back();
      const bool is_brief =
          scope != kNone &&
          graph::real_volume(sizes.extents[fused.group.domain]) * sizes.frames < kLeastLedElements;
      const bool may_lead = lets_folds_lead && !is_brief && !small && !argument_bytes.empty() &&
                            argument_bytes[unit.group] <= ChainArguments::kBytes;
      lead = may_lead ? &fused : nullptr;
      room = small || may_lead ? ChainArguments::kBytes : 0;
    }
    steps.back().groups.push_back(unit.group);
    room -= std::min(bytes, room);
  }
  return steps;
}

void join_sweeps(const graph::Graph& graph, const plan::Schedule& schedule,
                 const graph::Sizes& sizes, const plan::Machine& machine,
                 std::vector<LaunchStep>& steps) {
  std::vector<LaunchStep> joined;
  for (LaunchStep& step : steps) {
    if (!joined.empty() && !joined.back().groups.empty() && !step.groups.empty()) {
      std::vector<int> groups = joined.back().groups;
      groups.push_back(step.groups[0]);
      if (auto strips = find_strips(graph, schedule, groups, sizes, machine)) {
        joined.back() = {.groups = std::move(groups), .strips = std::move(strips)};
        continue;
      }
    }
    joined.push_back(std::move(step));
  }
  steps = std::move(joined);
}

void find_waits(const graph::Graph& graph, const plan::Schedule& schedule,
                std::vector<LaunchStep>& steps) {
  std::map<FieldId, int> producer;
  int last_loop = kNone;
  for (int index = 0; index < std::ssize(steps); ++index) {
    LaunchStep& step = steps[index];
    step.follows.assign(steps.size(), false);
    std::fill_n(step.follows.begin(), step.loop != kNone ? index : last_loop + 1, true);
    if (step.loop != kNone) last_loop = index;

    std::vector<int> producers;
    for (const FieldId source : sources_of(graph, schedule, step)) {
      if (producer.contains(source)) producers.push_back(producer[source]);
    }
    // From the latest back, so that a wait which another implies is left out.
    std::ranges::sort(producers, std::greater{});
    for (const int earlier : producers) {
      if (step.follows[earlier]) continue;
      step.after.push_back(index - earlier);
      step.follows[earlier] = true;
      for (int other = 0; other < earlier; ++other) {
        if (steps[earlier].follows[other]) step.follows[other] = true;
      }
    }
    for (const FieldId result : results_of(graph, schedule, step)) producer[result] = index;
  }
}

}  // namespace

bool has_until(const graph::Graph& graph) {
  return std::ranges::any_of(graph.loops,
                             [](const graph::Loop& loop) { return loop.flag != kNone; });
}

bool has_work(const graph::Graph& graph, const plan::Group& group, const graph::Sizes& sizes) {
  if (sizes.frames == 0) return false;
  return std::ranges::any_of(group.ports, [&](const plan::Port& port) {
    if (port.role == plan::Role::written || port.role == plan::Role::traced)
      return graph::volume(sizes.extents[port.field]) > 0 &&
             (port.role == plan::Role::written || graph::volume(sizes.extents[group.domain]) > 0);
    // An emit or a scatter with no room still has that to report.
    return port.role == plan::Role::error_flag && graph.stages[group.collector.stage].has_runs();
  });
}

bool is_chainable(const plan::Fused& fused) {
  return fused.group.steps == 1 && !fused.kind().traits.shares_cells;
}

LaunchOrder order_launches(const graph::Graph& graph, const plan::Schedule& schedule,
                           const graph::Sizes& sizes, const plan::Machine& machine,
                           std::span<const std::size_t> argument_bytes, bool lets_folds_lead) {
  LaunchOrder order;
  for (graph::LoopId scope = kNone; scope < std::ssize(graph.loops); ++scope) {
    order.bodies.push_back(
        form_steps(graph, schedule, scope, sizes, argument_bytes, lets_folds_lead));
    if (machine.target == plan::Target::cpu)
      join_sweeps(graph, schedule, sizes, machine, order.bodies.back());
    find_waits(graph, schedule, order.bodies.back());
  }
  return order;
}

std::vector<FieldId> sources_of(const graph::Graph& graph, const plan::Schedule& schedule,
                                const LaunchStep& step) {
  return fields_of(step, [&](plan::Unit unit) { return schedule.sources_of(graph, unit); });
}

std::vector<FieldId> results_of(const graph::Graph& graph, const plan::Schedule& schedule,
                                const LaunchStep& step) {
  return fields_of(step, [&](plan::Unit unit) { return schedule.results_of(graph, unit); });
}

}  // namespace headrace::execute
