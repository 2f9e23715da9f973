#include "execute/chunks/windows.hpp"

#include <algorithm>

#include "graph/fail.hpp"
#include "plan/default_plan.hpp"

namespace headrace::execute {
namespace {

using graph::kNone;

/// Every window takes them all, on a halo that grows with them.
constexpr std::int64_t kMostUnrolledSteps = 4096;

/// `origins` has, by field, the name of a split input that it depends on.
void require_local(const graph::Graph& graph, const graph::Sizes& sizes, graph::LoopId scope,
                   std::int64_t steps, std::vector<const std::string*>& origins) {
  for (const graph::Item item : graph.body_of(scope)) {
    const std::string* origin = nullptr;
    for (const graph::FieldId source : graph.sources_of(item)) {
      if (origins[source] != nullptr) origin = origins[source];
    }
    for (const graph::FieldId result : graph.results_of(item)) origins[result] = origin;
    if (item.loop == kNone) {
      const graph::Stage& stage = graph.stages[item.stage];
      if (stage.observes()) fail("a loop with `observe` cannot run block by block");
      if (origin != nullptr &&
          (stage.has_runs() || (stage.has_lines() && graph.result_of(item.stage).rank == 0))) {
        fail("{} reduces all of input '{}', so it cannot run block by block", graph.label_of(stage),
             *origin);
      }
      continue;
    }
    const graph::Loop& loop = graph.loops[item.loop];
    if (loop.flag != kNone) fail("a loop with `until` cannot run block by block");
    if (!loop.watches.empty()) fail("a loop with `observe` cannot run block by block");
    if (sizes.steps[item.loop] > kMostUnrolledSteps / steps) {
      fail("a loop of more than {} steps in all cannot run block by block", kMostUnrolledSteps);
    }
    for (const graph::Carry& carry : loop.carries) origins[carry.current] = origin;
    require_local(graph, sizes, item.loop,
                  steps * std::max<std::int64_t>(sizes.steps[item.loop], 1), origins);
  }
}

void set_windows(ChunkPass& pass, std::span<const Window> windows) {
  for (const auto& [field, section] : windows) pass.set_window(field, transfer::box_of(section));
}

}  // namespace

ChunkPass pass_for(const ChunkedFrame& problem, std::span<const Window> windows) {
  ChunkPass pass = ChunkPass::of_outputs(problem);
  set_windows(pass, windows);
  return pass;
}

std::optional<OutOfCorePlan> plan_windows(const ChunkedFrame& problem,
                                          std::span<const Window> windows, std::int64_t limit) {
  ChunkPass pass = pass_for(problem, windows);
  std::optional<Fit> fit = find_fit(problem, pass, limit);
  if (!fit) return std::nullopt;
  OutOfCorePlan plan{.pass_bytes = fit->bytes,
                     .cuts_slices = std::vector(problem.schedule.groups.size(), true),
                     .frames = windows[0].section[0]};
  plan.body.push_back({FittedPass{std::move(pass), std::move(*fit)}});
  return plan;
}

std::vector<InputRegions> trace_windows(const graph::Graph& graph, Call& call,
                                        const plan::Machine& machine,
                                        const std::set<std::string>& split,
                                        std::span<const Windows> runs) {
  std::vector<const std::string*> origins(graph.fields.size());
  for (const auto& [name, field] : graph.inputs) {
    if (split.contains(name)) origins[field] = &name;
  }
  require_local(graph, call.sizes, kNone, 1, origins);

  const plan::Schedule schedule =
      make_schedule(graph, plan::default_plan(graph, call.sizes, machine), machine);
  ChunkPass pass = ChunkPass::of_outputs({graph, schedule, call.sizes, machine, {}, {}, false});
  Footprint footprint;
  std::vector<InputRegions> all;
  for (const Windows& run : runs) {
    call.stores.set_windows(run);
    set_windows(pass, call.stores.windows());
    pass.trace(graph::kUnitExtents, 0, footprint);
    InputRegions& regions = all.emplace_back();
    for (std::size_t index = 0; index < graph.inputs.size(); ++index) {
      const graph::Port& input = graph.inputs[index];
      const Interval frames =
          call.inputs[index].extents[0] > 1 ? call.stores.windows()[0].section[0] : Interval{0, 1};
      for_each_piece(footprint.held[pass.find(ChunkPass::Role::source, input.field)],
                     call.sizes.extents[input.field], [&](const Box& piece) {
                       regions[input.name].push_back(call.stores.region_of(
                           input.field, transfer::with_frames(frames, piece)));
                     });
    }
  }
  return all;
}

}  // namespace headrace::execute
