#include "execute/tasks/part_call.hpp"

#include <algorithm>
#include <limits>

#include "graph/fail.hpp"

namespace headrace::execute {
namespace {

using graph::kNone;

constexpr std::int64_t kMostTurns = std::numeric_limits<int>::max();

/// The rounds of one phase, among all those of its loop.
struct Stretch {
  std::int64_t first_step;
  std::int64_t steps = 1;
  std::int64_t rounds = 1;
  std::int64_t before = 0;
  std::int64_t total = 1;
};

std::size_t first_phase_of(const TaskGraph& tasks, graph::LoopId loop) {
  return std::ranges::find(tasks.phases, loop, &PartPhase::loop) - tasks.phases.begin();
}

/// If the loop `exchanges`, all its fused steps are one round.
Stretch stretch_of(const graph::Graph& graph, const plan::Schedule& schedule, PartPhase phase,
                   const graph::Sizes& sizes, const PartPortion& portion, bool exchanges) {
  if (phase.loop == kNone) return {portion.step};
  const graph::Interval steps =
      graph.is_period(phase.loop) ? portion.period : graph::Interval{0, sizes.steps[phase.loop]};
  const int stride = stride_of(schedule, phase.loop);
  const std::int64_t rest = steps.size() % stride;
  const std::int64_t fused = steps.size() - rest;
  const std::int64_t length = exchanges && fused > 0 && fused <= kMostTurns ? fused : stride;
  const std::int64_t strides = fused / length;
  if (phase.steps == stride) return {steps.begin, length, strides, 0, strides + rest};
  return {steps.end - rest, 1, rest, strides, strides + rest};
}

void place_carries(const graph::Loop& loop, std::int64_t round, std::int64_t total,
                   const CarriedArrays& arrays) {
  for (const graph::Carry& carry : loop.carries) {
    arrays.fields[carry.current] =
        round == 0 ? arrays.fields[carry.initial] : arrays.written_by(carry, total - round + 1);
    arrays.fields[carry.next] = arrays.written_by(carry, total - round);
  }
}

}  // namespace

void PartCall::bind(const Prepared& prepared, const PreparedPart& part, const Call& call,
                    const CarriedArrays& arrays, const PartPortion& portion,
                    std::bitset<kernels::kMaxPhases> exchanged) {
  const graph::Graph& graph = prepared.graph();
  const TaskGraph& tasks = part.tasks;
  const graph::Sizes& sizes = call.sizes;
  rounds = {{},
            static_cast<unsigned>(tasks.phases.size()),
            static_cast<unsigned>(tasks.slots),
            static_cast<unsigned>(portion.frames.size()),
            portion.frames.begin};
  arguments.clear();
  for (const Member& member : tasks.members) {
    const PartPhase phase = tasks.phases[member.phase];
    const bool exchanges = phase.loop != kNone && exchanged[first_phase_of(tasks, phase.loop)];
    const Stretch stretch = stretch_of(graph, prepared.schedule, phase, sizes, portion, exchanges);
    if (std::max<std::int64_t>(stretch.rounds, 1) > kMostTurns / portion.frames.size())
      fail("part {} would take {} rounds of {} frames; the limit is {} in all", part.number,
           stretch.rounds, portion.frames.size(), kMostTurns);
    // Counts and queues need a turn of every task, even one with nothing to do.
    const bool idles = stretch.rounds == 0 && part.settings.scheduler != plan::Scheduler::ticket;
    rounds.phase[member.phase] = {idles ? 1U : static_cast<unsigned>(stretch.rounds),
                                  idles ? 0U : static_cast<unsigned>(stretch.steps),
                                  stretch.first_step};

    const KernelSpec& kernel_spec = prepared.kernel_specs[member.group];
    const plan::Group& group = kernel_spec.fused.group;
    for (unsigned set = 0; set < (phase.loop == kNone ? 1 : kernels::kLoopArgumentSets); ++set) {
      if (phase.loop != kNone)
        place_carries(graph.loops[phase.loop], stretch.before + set, stretch.total, arrays);
      launch_.place(graph, kernel_spec.fused, sizes, {arrays.fields},
                    {graph::whole_box(sizes.extents[group.domain]), {0, 1}});
      launch_.append(arguments, kernel_spec.arguments, call.params);
      for (const auto& [field, role] : group.ports) {
        const bool by_slot =
            role != plan::Role::extents && arrays.fields[field].extents[0] < portion.frames.end;
        arguments.push_back(std::byte{by_slot});
      }
      arguments.resize(graph::round_up(std::ssize(arguments), 16));
    }
  }
}

std::int64_t PartCall::count_tasks(const TaskGraph& tasks) const {
  std::int64_t count = 0;
  for (const Member& member : tasks.members) {
    const kernels::Phase& phase = rounds.phase[member.phase];
    if (phase.steps > 0) count += member.grid.size() * phase.rounds;
  }
  return count * rounds.frames;
}

std::int64_t PartCall::count_events(const TaskGraph& tasks) const {
  std::int64_t count = 0;
  for (const Member& member : tasks.members) {
    if (member.grid.size() == 0) continue;
    const kernels::TaskNode& node = tasks.nodes[member.first_node];
    const std::int64_t turns = rounds.phase[member.phase].rounds;
    count += member.grid.size() * turns;
    if (node.join != 0) count += node.joins_every_round != 0 ? turns : 1;
  }
  return count * rounds.frames;
}

}  // namespace headrace::execute
