#include "execute/frame_run.hpp"

#include <algorithm>

#include "device/status.hpp"

namespace headrace::execute {
namespace {

using transfer::Array;
using transfer::Transfer;
using transfer::Turn;

bool is_in_ring(const Bound& bound) { return bound.on_host && !bound.shared(); }

std::int64_t copy_bytes(const Bound& bound, std::int64_t frames) {
  return bound.staged ? graph::round_up(bound.frames({0, frames}).bytes(), kBufferAlignment) : 0;
}

class FrameRun final : public transfer::Work {
 public:
  FrameRun(const FrameCut& cut, std::int64_t all_frames, std::span<const Bound> bound,
           std::byte* memory, Dispatcher& dispatcher)
      : cut_(cut),
        all_frames_(all_frames),
        bound_(bound),
        memory_(memory),
        dispatcher_(dispatcher) {}

  bool upload(Turn turn, Transfer& copies) override {
    if (frames_of(turn).empty()) return false;
    for_each_array(turn, [&](const Bound& bound, const Array& callers, const Array& kernels) {
      if (bound.on_host && !bound.is_output && (turn.chunk == 0 || !bound.shared()))
        copies.add(kernels, callers);
    });
    return true;
  }

  void compute(Turn turn, device::Queue& /*queue*/) override {
    const device::Status::Share share(frames_of(turn).begin, frames_of(turn).size(), all_frames_);
    dispatcher_.take_frames(frames_of(turn).size());
    for (const Temporary& temporary : cut_.temporaries->temporaries) {
      dispatcher_.fields[temporary.field] = temporary.array;
      dispatcher_.fields[temporary.field].data = memory_ + temporary.offset;
    }
    for_each_array(turn, [&](const Bound& bound, const Array& callers, const Array& kernels) {
      dispatcher_.fields[bound.field] = kernels;
      if (bound.staged && !bound.on_host) dispatcher_.copy(bound.field, callers, kernels);
    });
    dispatcher_.run_all();
  }

  void download(Turn turn, Transfer& copies) override {
    for_each_array(turn, [&](const Bound& bound, const Array& callers, const Array& kernels) {
      if (bound.on_host && bound.staged && bound.is_output) copies.add(callers, kernels);
    });
  }

 private:
  graph::Interval frames_of(Turn turn) const {
    return {turn.chunk * cut_.frames, std::min((turn.chunk + 1) * cut_.frames, all_frames_)};
  }

  /// Calls `visit` with each array's frames of the turn: the caller's, and those that kernels use.
  template <class Visit>
  void for_each_array(Turn turn, Visit visit) const {
    std::int64_t common = cut_.temporaries->bytes;
    std::int64_t own = cut_.bytes - (cut_.slots - turn.slot) * cut_.slot_bytes;
    for (const Bound& bound : bound_) {
      std::int64_t& offset = is_in_ring(bound) ? own : common;
      const Array callers = bound.frames(frames_of(turn));
      visit(bound, callers, bound.staged ? dense_like(callers, memory_ + offset) : callers);
      offset += copy_bytes(bound, cut_.frames);
    }
  }

  const FrameCut& cut_;
  std::int64_t all_frames_;
  std::span<const Bound> bound_;
  std::byte* memory_;
  Dispatcher& dispatcher_;
};

}  // namespace

FrameCut cut_frames(const graph::Graph& graph, const std::shared_ptr<const Prepared>& prepared,
                    const graph::Sizes& sizes, std::span<const Bound> bound, std::int64_t frames,
                    int slots) {
  FrameCut cut{frames, 1, {prepared, &prepared->memory}};
  if (frames < sizes.frames) {
    graph::Sizes fewer = sizes;
    fewer.frames = frames;
    cut.slots =
        static_cast<int>(std::min<std::int64_t>(slots, graph::ceil_div(sizes.frames, frames)));
    cut.temporaries = std::make_shared<MemoryPlan>(
        plan_memory(graph, prepared->schedule, prepared->order, fewer, prepared->machine()));
  }
  for (const Bound& each : bound)
    (is_in_ring(each) ? cut.slot_bytes : cut.bytes) += copy_bytes(each, frames);
  cut.bytes += cut.temporaries->bytes + cut.slots * cut.slot_bytes;
  return cut;
}

void run_frames(const FrameCut& cut, std::int64_t all_frames, std::span<const Bound> bound,
                std::byte* memory, Dispatcher& dispatcher, transfer::Engine& engine) {
  FrameRun run(cut, all_frames, bound, memory, dispatcher);
  if (std::ranges::any_of(bound, &Bound::is_stored)) announce_reads(FrameRun(run), cut.slots);
  if (std::ranges::any_of(bound, &Bound::on_host)) return engine.run(run, cut.slots);
  for (std::int64_t chunk = 0; chunk * cut.frames < all_frames; ++chunk)
    run.compute({chunk, 0}, engine.queue());
}

}  // namespace headrace::execute
