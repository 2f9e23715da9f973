#include "execute/dispatch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

#include "device/interruption.hpp"
#include "execute/tasks/cpu_tasks.hpp"

namespace headrace::execute {
namespace {

using graph::kNone;
using transfer::Array;

/// A long loop is submitted in batches of about this many launches, which replay one graph.
constexpr int kBatchLaunches = 128;
/// The first is short, so that the GPU works while the host prepares the rest.
constexpr int kFirstBatchLaunches = 16;
/// The frames that take an `until` together hold about so many elements for each core, which keeps
/// it busy between two tests, and them in its cache.
constexpr std::int64_t kElementsInUntil = 1 << 16;

}  // namespace

void Dispatcher::reserve(const Prepared& prepared, device::Backend& backend, device::Queue& queue) {
  parts_.reserve(prepared, kernel_set.kernels, backend, queue);
  if (timeline != nullptr && prepared.plan.target == plan::Target::gpu && !tracer_)
    tracer_.emplace(*timeline, backend);
  if (!staging_.pinned && has_until(prepared.graph()))
    staging_.pinned =
        backend.allocate(std::size_t{StopFlags::kMostFrames} * kernels::kStopPitch, Memory::pinned);
}

bool Dispatcher::may_report(const Prepared& prepared) const {
  return !prepared.graph().flags.empty() || !prepared.gpu_parts().empty() ||
         std::ranges::any_of(kernel_set.kernels, [](const device::Kernel* kernel) {
           return kernel != nullptr && kernel->may_stray;
         });
}

void Dispatcher::finish(std::optional<std::int64_t> kernels_ended) {
  if (!tracer_) return;
  queue_->record()->wait();
  const bool stalled = report_ != nullptr && report_->stall()->part != 0;
  stalled ? tracer_->discard() : tracer_->collect(*queue_, kernels_ended);
}

void Dispatcher::begin(const Prepared& prepared, const Call& call, device::Queue& queue,
                       device::Launcher& launcher, Report* report) {
  begin_launches(prepared, call, launcher, report);
  queue_ = &queue;
}

void Dispatcher::begin_launches(const Prepared& prepared, const Call& call,
                                device::Launcher& launcher, Report* report) {
  graph_ = &prepared.graph();
  prepared_ = &prepared;
  call_ = &call;
  machine_ = &prepared.machine();
  launcher_ = &launcher;
  queue_ = nullptr;
  report_ = report;
  launch_.report_into(report);
  part_call_.report_into(report);
  frames_ = {0, call.sizes.frames};
  until_ = nullptr;
  launch_.mask_frames(nullptr);
  launched_ = flushed_ = point_passes_ = 0;
  unawaited_.clear();
  parcels_.assign(graph_->loops.size(), {});
}

void Dispatcher::run_all() {
  begin_walk(*graph_, prepared_->schedule, call_->sizes.steps, fields);
  if (!frames_.empty()) run_steps(prepared_->order.body_of(kNone), 0);
  for (graph::LoopId watch = 0; watch < std::ssize(parcels_); ++watch) send_snapshot(watch);
}

void Dispatcher::run_steps(std::span<const LaunchStep> steps, std::int64_t step) {
  barrier();
  for (const LaunchStep& next : steps) {
    if (next.part != kNone) {
      launch_part(next.part, {frames_, step}, next.after);
    } else if (next.loop == kNone && next.groups.size() == 1) {
      launch_group(next.groups[0], step, next.after);
    } else if (next.strips) {
      launch_strips(next, step);
    } else if (next.loop == kNone) {
      launch_chain(next, step);
    } else {
      run_loop(next.loop);
      barrier();
    }
  }
}

void Dispatcher::walk(graph::LoopId id, graph::Interval steps) {
  const auto is_empty = [&](const graph::Carry& carry) { return fields[carry.result].empty(); };
  if (const int part = prepared_->schedule.loops[id].part; part != kNone) {
    barrier();
    launch_part(part, {frames_, steps.begin, steps}, {});
  } else if (graph_->loops[id].flag != kNone) {
    walk_until(id, steps);
  } else if (!prepared_->order.body_of(id).empty() || !graph_->loops[id].watches.empty() ||
             !std::ranges::all_of(graph_->loops[id].carries, is_empty)) {
    LoopWalker::walk(id, steps);
  }
}

std::int64_t Dispatcher::frames_together(graph::LoopId id) const {
  if (!prepared_->parts.empty()) return 1;
  std::int64_t elements = 1;
  for (const graph::Carry& carry : graph_->loops[id].carries)
    elements = std::max(elements, graph::volume(call_->sizes.extents[carry.result]));
  return std::clamp<std::int64_t>(kElementsInUntil * machine_->cores / elements, 1,
                                  StopFlags::kMostFrames);
}

void Dispatcher::walk_until(graph::LoopId id, graph::Interval steps) {
  Until* const outer = until_;
  const graph::Interval all = frames_;
  Array& flag = fields[graph_->loops[id].flag];
  std::byte* const table = flag.data;
  const std::byte* const outer_mask = outer != nullptr ? outer->flags.mask() : nullptr;
  const std::int64_t together = outer != nullptr ? all.size() : frames_together(id);
  for (std::int64_t first = all.begin; first < all.end; first += together) {
    frames_ = {first, std::min(first + together, all.end)};
    Until own{{table, frames_, outer != nullptr ? &outer->flags : nullptr, staging_, *queue_},
              outer_mask,
              launched_,
              launched_};
    until_ = &own;
    launch_.mask_frames(own.flags.mask());
    LoopWalker::walk(id, steps);
  }
  flag.data = table;
  frames_ = all;
  until_ = outer;
  launch_.mask_frames(outer_mask);
}

// Launches past the end do nothing, but take their time. So the stretches grow with the loop.
bool Dispatcher::is_due(graph::LoopId id) const {
  const auto is_within = [&](const graph::Loop& loop) {
    graph::LoopId scope = loop.parent;
    while (scope != kNone && scope != id) scope = graph_->loops[scope].parent;
    return scope == id && loop.flag != kNone;
  };
  return machine_->target == plan::Target::cpu || !prepared_->parts.empty() ||
         until_->flags.is_full() || std::ranges::any_of(graph_->loops, is_within) ||
         launched_ - until_->looked >= std::clamp<std::int64_t>(until_->looked - until_->began,
                                                                kFirstBatchLaunches,
                                                                kBatchLaunches);
}

void Dispatcher::take_turn(graph::LoopId id, const Turn& turn) {
  const plan::LoopSchedule& schedule = prepared_->schedule.loops[id];
  const std::int64_t step = turn.steps.begin;
  device::Interruption::check();  // a turn may launch nothing
  if (turn.steps.size() > 1) {
    barrier();
    if (!fields[graph_->loops[id].carries[0].next].empty())
      launch_group(schedule.stride_group, step, {});
  } else {
    run_steps(prepared_->order.body_of(id), step);
  }
  const bool first_of_many = flushed_ == 0 && turn.left > kFirstBatchLaunches;
  if (launched_ - flushed_ >= (first_of_many ? kFirstBatchLaunches : kBatchLaunches) &&
      turn.left % 2 == 1) {
    launcher_->flush();
    if (queue_ != nullptr) device::Interruption::pace(*queue_);
    flushed_ = launched_;
  }
}

bool Dispatcher::test(graph::LoopId id, std::int64_t step) {
  const graph::Loop& loop = graph_->loops[id];
  StopFlags& flags = until_->flags;
  fields[loop.flag].data = flags.next();
  run_steps(std::span(prepared_->order.body_of(id)).subspan(1), step);
  flags.advance();
  const bool is_last = step == call_->sizes.steps[id];
  bool has_ended = false;
  if (is_last || is_due(id)) {
    has_ended = flags.look(is_last);
    until_->looked = flushed_ = launched_;
  }
  if (has_ended) {
    // Periods write the results and the spares in turn.
    const bool any_in_spares = flags.mask_all_but_even();
    for (const graph::Carry& carry : loop.carries)
      fields[carry.next] = arrays().written_by(carry, any_in_spares ? 2 : 1);
  }
  launch_.mask_frames(flags.mask());
  return has_ended;
}

// One snapshot crosses the link while the steps before the next are computed.
void Dispatcher::keep_snapshot(graph::LoopId watch, graph::FieldId field, std::int64_t number) {
  const graph::Loop& own = graph_->loops[watch];
  const auto bound = std::ranges::find(call_->bound, own.series, &Bound::field);
  const bool leaves = bound != call_->bound.end() && bound->on_host && !bound->staged;
  const Array slice = slice_of(watch, number);
  const Array& target = leaves ? fields[own.outbox] : slice;
  const graph::FieldId watched = graph_->watched_by(watch);
  send_snapshot(watch);
  // The host may not know yet which frames have stopped, so all get the blank first.
  if (const graph::FieldId blank = graph_->blank_of(watch); blank != kNone) {
    launch_.mask_frames(until_->outer_mask);
    copy(watched, fields[blank], target);
    launch_.mask_frames(until_->flags.mask());
  }
  if (field == watched) copy(watched, fields[watched], target);
  if (leaves)
    parcels_[watch] = {slice.slice(0, frames_), target.slice(0, frames_), queue_->record()};
}

void Dispatcher::send_snapshot(graph::LoopId watch) {
  const auto [to, from, taken] = std::exchange(parcels_[watch], {});
  if (!taken || to.empty()) return;
  queue_->flush();
  queue_->wait_for(*engine->link().copy(to, from, false, taken));
}

void Dispatcher::copy(graph::FieldId field, const Array& from, const Array& to) {
  if (to.empty()) return;
  const int kernel_spec = prepared_->copy_spec(field);
  const KernelSpec& spec = prepared_->kernel_spec(kernel_spec);
  const graph::Extents& extents = call_->sizes.extents[field];
  const std::array arrays{from, to};
  launch_.place(*spec.graph, spec.fused, spec.sizes.value(), {arrays},
                {graph::whole_box(extents), frames_});
  barrier();
  submit_placed(spec, kernel_set.kernels[kernel_spec], 0, {});
}

void Dispatcher::place_group(int group, std::int64_t step) {
  const plan::Fused& fused = prepared_->kernel_specs[group].fused;
  const graph::Sizes& sizes = call_->sizes;
  launch_.place(*graph_, fused, sizes, {fields},
                {graph::whole_box(sizes.extents[fused.group.domain]), frames_, step});
  launch_.go_backwards((launched_ - point_passes_) % 2 == 1);
}

void Dispatcher::launch_group(int group, std::int64_t step, std::span<const int> after) {
  place_group(group, step);
  if (frames_.size() < call_->sizes.frames) launch_.fill_machine(*machine_);
  launch_.even_out_waves(*kernel_set.kernels[group], *machine_);
  submit_group(group, step, after);
}

void Dispatcher::launch_portion(int group, Placement placement, const Portion& portion) {
  const KernelSpec& kernel_spec = prepared_->kernel_specs[group];
  launch_.place(*graph_, kernel_spec.fused, call_->sizes, placement, portion);
  launch_.fill_machine(*machine_);
  barrier();
  submit_group(group, portion.step, {});
}

void Dispatcher::submit_group(int group, std::int64_t step, std::span<const int> after) {
  static constexpr std::array kLaunchBefore{1};
  const std::int64_t first = launched_;
  launch_.for_each_launch(*machine_, [&] {
    submit_placed(prepared_->kernel_specs[group], kernel_set.kernels[group], step, after);
    after = kLaunchBefore;
  });
  if (const KernelSpec& spec = prepared_->kernel_specs[group]; spec.point_pass) {
    launch_.switch_to(*spec.point_pass);
    submit_placed(spec, kernel_set.kernels[prepared_->point_kernel(group)], step, after);
    ++point_passes_;
  }
  if (launched_ > first + 1) firsts_.push_back(first);
}

void Dispatcher::submit_placed(const KernelSpec& kernel_spec, const device::Kernel* kernel,
                               std::int64_t step, std::span<const int> after) {
  const plan::Layout& layout = launch_.layout();
  const std::int64_t blocks = launch_.blocks(*machine_);
  const std::string name =
      timeline != nullptr ? plan::stage_names(*kernel_spec.graph, kernel_spec.fused.group.stages)
                          : "";
  if (tracer_) launch_.trace_into(tracer_->for_blocks(name, step, blocks));
  arguments_.clear();
  launch_.append(arguments_, kernel_spec.arguments, call_->params);
  submit_timed(
      {kernel, blocks, layout.threads, static_cast<std::size_t>(layout.scratch_bytes), arguments_},
      after, name, step);
}

void Dispatcher::launch_part(int number, const PartPortion& portion, std::span<const int> after) {
  const PreparedPart& part = *prepared_->parts[number];
  const bool on_cpu = machine_->target == plan::Target::cpu;
  part_call_.bind(*prepared_, part, *call_, arrays(), portion,
                  on_cpu ? 0 : parts_.image_of(part).exchanged);
  if (on_cpu) {
    run_tasks_on_cpu(part, part_call_, kernel_set.kernels, cpu_states_, timeline);
    ++launched_;
    return;
  }
  kernels::TraceRecord* records =
      tracer_ ? tracer_->for_tasks(part, part_call_.count_tasks(part.tasks)) : nullptr;
  submit(parts_.launch_of(part, part_call_, report_->stall(), records, *queue_), after);
}

void Dispatcher::launch_chain(const LaunchStep& chain, std::int64_t step) {
  using kernels::ChainArguments;
  constexpr std::size_t kHead = offsetof(ChainArguments, bytes);
  const int number = prepared_->chain_of(chain);
  const ChainSpec& spec = prepared_->chains[number];
  const device::Kernel* kernel = kernel_set.kernels[prepared_->chain_kernel(number)];
  const auto append = [&](int group) {
    place_group(group, step);
    launch_.append(arguments_, prepared_->kernel_specs[group].arguments, call_->params);
  };
  ChainArguments head{};
  arguments_.assign(kHead, std::byte{0});
  for (const int group : std::span(chain.groups).subspan(chain.is_led ? 1 : 0)) {
    head.part[head.links] = spec.numbers[group];
    head.offset[head.links++] = static_cast<int>(arguments_.size() - kHead);
    append(group);
  }
  head.offset[head.links] = static_cast<int>(arguments_.size() - kHead);
  arguments_.resize(sizeof(ChainArguments));
  std::int64_t blocks = frames_.size();
  if (chain.is_led) {
    append(spec.lead);
    blocks = launch_.blocks(*machine_, true);
    const Array& totals = fields[prepared_->schedule.groups[spec.lead].group.collected()];
    head.count_pitch = totals.strides[0];
    head.counts = reinterpret_cast<char*>(totals.data) + head.count_pitch - kBlockCountBytes;
  }
  if (tracer_) {
    head.trace = tracer_->for_blocks(
        chain.is_led
            ? plan::stage_names(*graph_, prepared_->schedule.groups[spec.lead].group.stages)
            : fmt::format("{} small groups", head.links),
        step, blocks);
  }
  std::memcpy(arguments_.data(), &head, kHead);
  submit({kernel, blocks, spec.threads, spec.scratch_bytes, arguments_}, chain.after);
}

void Dispatcher::launch_strips(const LaunchStep& sweeps, std::int64_t step) {
  StripLaunch launch(*graph_, *sweeps.strips, arguments_);
  std::string name;
  for (const int group : sweeps.groups) {
    const KernelSpec& spec = prepared_->kernel_specs[group];
    place_group(group, step);
    launch.add(spec.fused, *kernel_set.kernels[group], group == sweeps.groups.back(),
               [&] { launch_.append(arguments_, spec.arguments, call_->params); });
    if (timeline != nullptr)
      name += (name.empty() ? "" : ", ") + plan::stage_names(*graph_, spec.fused.group.stages);
  }
  submit_timed(launch.finish(), sweeps.after, name, step);
}

void Dispatcher::submit_timed(const device::Launch& launch, std::span<const int> after,
                              const std::string& name, std::int64_t step) {
  const std::int64_t begin = timeline != nullptr ? device::Timeline::now() : 0;
  submit(launch, after);
  // A CPU has done the work by now.
  if (timeline != nullptr && !tracer_)
    timeline->add(
        {device::Timeline::this_thread(), name, begin, device::Timeline::now(), {{"step", step}}});
}

void Dispatcher::submit(device::Launch launch, std::span<const int> after) {
  device::Interruption::check();
  distances_.assign(after.begin(), after.end());
  for (int& distance : distances_) {
    for (const std::int64_t first : std::views::reverse(firsts_))
      distance += first >= launched_ - distance ? 1 : 0;
  }
  if (after.empty()) {
    for (const std::int64_t earlier : before_barrier_)
      distances_.push_back(static_cast<int>(launched_ - earlier));
  }
  for (const int distance : distances_) std::erase(unawaited_, launched_ - distance);
  unawaited_.push_back(launched_++);
  launch.after = distances_;
  launcher_->launch(launch);
}

}  // namespace headrace::execute
