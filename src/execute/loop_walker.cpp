#include "execute/loop_walker.hpp"

#include <algorithm>
#include <utility>

#include "device/status.hpp"

namespace headrace::execute {

using graph::kNone;

int stride_of(const plan::Schedule& schedule, graph::LoopId loop) {
  const int group = schedule.loops[loop].stride_group;
  return group == kNone ? 1 : schedule.groups[group].group.steps;
}

TurnCount count_turns(const graph::Graph& graph, const plan::Schedule& schedule,
                      const graph::Sizes& sizes, graph::LoopId scope) {
  if (scope == kNone) return {0, 1};
  const bool watches = graph.is_watch(scope);
  const graph::LoopId whole = graph.counter_of(watches ? graph.loops[scope].parent : scope);
  const double entries = count_turns(graph, schedule, sizes, graph.loops[whole].parent).single;
  const auto times = [&](std::int64_t count) { return entries * static_cast<double>(count); };
  const std::int64_t all = sizes.steps[whole];
  if (all == 0) return {0, 0};
  if (watches) return {0, times(all / sizes.steps[scope])};
  if (graph.loops[scope].flag != kNone)
    return {0, times((all - 1) / sizes.steps[graph::Graph::period_of(scope)] + 1)};
  const int stride = stride_of(schedule, scope);
  const std::int64_t period = sizes.steps[scope];
  // Turns also end where a watch is due, which matters little unless that cuts one short.
  for (const graph::LoopId watch : graph.loops[scope].watches) {
    if (sizes.steps[watch] % stride != 0 || period % stride != 0)
      return {stride == 1 ? 0 : times(all / stride), times(all)};
  }
  const std::int64_t fused =
      stride == 1 ? 0 : all / period * (period / stride) + all % period / stride;
  return {times(fused), times(all - fused * stride)};
}

const transfer::Array& CarriedArrays::written_by(const graph::Carry& carry, std::int64_t left,
                                                 std::span<const graph::FieldId> ring) const {
  if (ring.empty()) ring = {&carry.result, 1};
  const std::int64_t buffers = std::ssize(ring) + 1;
  const std::int64_t place = left - 1 - graph::floor_div(left - 1, buffers) * buffers;
  return place < std::ssize(ring) ? fields[ring[place]] : spares[carry.current];
}

void LoopWalker::begin_walk(const graph::Graph& graph, const plan::Schedule& schedule,
                            std::span<const std::int64_t> steps,
                            std::span<transfer::Array> fields) {
  walked_ = &graph;
  schedule_ = &schedule;
  steps_ = steps;
  spares_.assign(fields.begin(), fields.end());
  arrays_ = {fields, spares_};
}

std::int64_t LoopWalker::stride(graph::LoopId id, std::int64_t left) const {
  const int fused = stride_of(*schedule_, id);
  return left >= fused ? fused : 1;
}

transfer::Array LoopWalker::next_of(graph::LoopId id, std::size_t carry, std::int64_t left) const {
  const auto& [takes, ring] = schedule_->loops[id].carries[carry];
  return takes != kNone ? arrays_.fields[takes]
                        : arrays_.written_by(walked_->loops[id].carries[carry], left, ring);
}

std::int64_t LoopWalker::stretch_of(graph::LoopId id, graph::Interval steps) const {
  std::int64_t stretch = steps.size();
  for (const graph::LoopId watch : walked_->loops[id].watches)
    stretch = std::min(stretch, steps_[watch] - steps.begin % steps_[watch]);
  return stretch;
}

void LoopWalker::take_snapshots(graph::LoopId id, std::int64_t taken) {
  for (const graph::LoopId watch : walked_->loops[id].watches) {
    if (taken % steps_[watch] != 0) continue;
    if (!schedule_->loops[watch].body.empty()) take_turn(watch, {{taken - 1, taken}, 1});
    keep_snapshot(watch, walked_->watched_by(watch), taken / steps_[watch] - 1);
  }
}

void LoopWalker::keep_blanks(graph::LoopId until, std::int64_t taken) {
  for (const graph::LoopId watch : walked_->loops[graph::Graph::period_of(until)].watches) {
    for (std::int64_t number = taken / steps_[watch]; number < steps_[until] / steps_[watch];
         ++number)
      keep_snapshot(watch, walked_->blank_of(watch), number);
  }
}

transfer::Array LoopWalker::slice_of(graph::LoopId watch, std::int64_t number) const {
  const graph::FieldId series = walked_->loops[watch].series;
  const int axis = 1 + graph::first_axis(walked_->fields[series].rank);
  transfer::Array slice = arrays_.fields[series].slice(axis, {number, number + 1});
  if (axis == transfer::Array::kAxes - 1) slice.strides[axis] = slice.element_bytes;
  return slice;
}

void LoopWalker::keep_snapshot(graph::LoopId watch, graph::FieldId field, std::int64_t number) {
  copy(walked_->watched_by(watch), arrays_.fields[field], slice_of(watch, number));
}

void LoopWalker::turn_over(graph::LoopId id, std::int64_t left) {
  const std::vector<graph::Carry>& carries = walked_->loops[id].carries;
  for (const graph::Carry& carry : carries)
    arrays_.fields[carry.current] = arrays_.fields[carry.next];
  for (std::size_t carry = 0; carry < carries.size(); ++carry)
    arrays_.fields[carries[carry].next] = next_of(id, carry, left);
}

void LoopWalker::walk(graph::LoopId id, graph::Interval steps) {
  const graph::Loop& loop = walked_->loops[id];
  const std::span<transfer::Array> fields = arrays_.fields;
  const auto note_step = [&] {
    if (loop.parent == kNone) device::Status::note_step(steps.begin, steps_[id]);
  };
  for (const graph::Carry& carry : loop.carries) fields[carry.next] = first_of(carry);
  if (loop.flag == kNone) {
    std::int64_t left = 0;
    for (graph::Interval ahead = steps; !ahead.empty(); ahead.begin += stretch_of(id, ahead)) {
      for (std::int64_t rest = stretch_of(id, ahead); rest > 0; rest %= stride(id, rest))
        left += rest / stride(id, rest);
    }
    for (; left > 0; --left) {
      note_step();
      turn_over(id, left);
      const std::int64_t begin =
          std::exchange(steps.begin, steps.begin + stride(id, stretch_of(id, steps)));
      take_turn(id, {{begin, steps.begin}, left});
      take_snapshots(id, steps.begin);
    }
  } else {
    // Any period may be the last. The first writes the result.
    const graph::LoopId period = graph::Graph::period_of(id);
    for (std::int64_t left = 1; !steps.empty(); left = 3 - left) {
      note_step();
      turn_over(id, left);
      const std::int64_t end = steps.begin + std::min(steps_[period], steps.size());
      walk(period, {std::exchange(steps.begin, end), end});
      if (test(id, end)) break;
    }
    keep_blanks(id, steps.begin);
  }
  keep_results(id);
}

// After too few steps a result is still an initial field, and after an `until` it may be a spare.
void LoopWalker::keep_results(graph::LoopId id) {
  const std::span<transfer::Array> fields = arrays_.fields;
  for (const graph::Carry& carry : walked_->loops[id].carries) {
    if (fields[carry.next] != fields[carry.result])
      copy(carry.initial, fields[carry.next], fields[carry.result]);
  }
}

bool is_set(const transfer::Array& flag, transfer::Engine& engine) {
  std::byte value{};
  engine.move(transfer::packed_array(&value, 1, 1, graph::kUnitExtents, 1), flag);
  return value != std::byte{0};
}

}  // namespace headrace::execute
