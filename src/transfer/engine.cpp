#include "transfer/engine.hpp"

#include <algorithm>
#include <functional>

#include "device/interruption.hpp"
#include "graph/fail.hpp"
#include "transfer/lane_trace.hpp"
#include "transfer/store.hpp"
#include "transfer/store_lane.hpp"

namespace headrace::transfer {
namespace {

/// One copy, with a side on the device.
struct Move final : Work {
  Move(const Array& target, const Array& source, bool upwards)
      : to(target), from(source), up(upwards) {}

  bool upload(Turn turn, Transfer& copies) override {
    if (up) copies.add(to, from);
    return turn.chunk == 0;
  }
  void compute(Turn /*turn*/, device::Queue& /*queue*/) override {}
  void download(Turn /*turn*/, Transfer& copies) override {
    if (!up) copies.add(to, from);
  }

  Array to;
  Array from;
  bool up;
};

}  // namespace

/// The state of one run.
class Engine::Ring {
 public:
  Ring(Engine& engine, Work& work, int slots)
      : work_(work),
        link_(engine.link()),
        queue_(engine.queue()),
        slots_(engine.slots_),
        size_(slots),
        start_(queue_.record()),
        reading_(engine.backend_.machine().target == plan::Target::gpu),
        writing_(engine.backend_.machine().target == plan::Target::gpu) {
    if (engine.timeline_ != nullptr) trace_.emplace(*engine.timeline_);
  }

  const std::optional<LaneTrace>& trace() const { return trace_; }

  Link::Progress step() {
    if (trace_) trace_->poll();
    // A CPU computes on this thread, so all that can go on meanwhile comes first.
    if (write_next() || upload_next() || begin_next() || compute_next())
      return Link::Progress::some;
    if (downloaded_ < computed_ || (computed_ < uploaded_ && !next_to_compute().up.event()))
      return Link::Progress::none;
    if (reading_.wait() || writing_.wait()) {
      device::Interruption::check();
      return Link::Progress::none;
    }
    if (more_ || computed_ < begun_ || (trace_ && trace_->under_way() > 0))
      return Link::Progress::none;
    if (computed_ > 0) queue_.wait_for(*slots_[turn_of(computed_ - 1).slot].down.event());
    return Link::Progress::finished;
  }

 private:
  Turn turn_of(std::int64_t chunk) const { return {chunk, static_cast<int>(chunk % size_)}; }
  Slot& next_to_compute() const { return slots_[turn_of(computed_).slot]; }

  bool begin_next() {
    const Turn turn = turn_of(begun_);
    Slot& slot = slots_[turn.slot];
    if (!more_ || turn.chunk - size_ >= downloaded_) return false;
    // A trace has to see a slot's transfers end before they serve again.
    if ((trace_ && trace_->under_way() == size_) || !work_.may_upload()) return false;
    slot.up.clear();
    slot.up.after(turn.chunk >= size_ ? slot.down.event() : start_);
    more_ = work_.upload(turn, slot.up);
    if (more_) {
      reading_.divert(turn.slot, slot.up);
      reading_.start(turn.slot);
      if (trace_) trace_->uploading(slot.up);
      ++begun_;
      upload_next();
    }
    return true;
  }

  bool upload_next() {
    const int slot = turn_of(uploaded_).slot;
    if (uploaded_ == begun_ || !reading_.is_done(slot)) return false;
    link_.upload(slots_[slot].up);
    ++uploaded_;
    return true;
  }

  bool compute_next() {
    const Turn turn = turn_of(computed_);
    Slot& slot = slots_[turn.slot];
    if (computed_ == uploaded_ || !slot.up.event() || !writing_.is_done(turn.slot)) return false;
    queue_.wait_for(*slot.up.event());
    if (trace_) trace_->computing();
    work_.compute(turn, queue_);
    const std::shared_ptr<device::Event> computed = queue_.record();
    slot.down.clear();
    slot.down.after(computed);
    work_.download(turn, slot.down);
    writing_.divert(turn.slot, slot.down);
    link_.download(slot.down);
    if (trace_) trace_->downloading(computed, slot.down);
    ++computed_;
    return true;
  }

  bool write_next() {
    const int slot = turn_of(downloaded_).slot;
    if (downloaded_ == computed_ || !slots_[slot].down.settled()) return false;
    writing_.start(slot);
    ++downloaded_;
    return true;
  }

  Work& work_;
  Link& link_;
  device::Queue& queue_;
  std::deque<Slot>& slots_;
  int size_;
  std::shared_ptr<device::Event> start_;
  // Chunks that have been given to each lane, or have left it.
  std::int64_t begun_ = 0;
  std::int64_t uploaded_ = 0;
  std::int64_t computed_ = 0;
  std::int64_t downloaded_ = 0;
  bool more_ = true;
  std::optional<LaneTrace> trace_;
  StoreLane reading_;
  StoreLane writing_;
};

void announce_reads(Work&& work, int slots) {
  Transfer copies;
  for (std::int64_t chunk = 0; work.upload({chunk, static_cast<int>(chunk % slots)}, copies);
       ++chunk) {
    for (const auto& [to, from] : copies.stored()) from.store->expect(from.store->section_of(from));
    copies.clear();
  }
}

Engine::Engine(device::Backend& backend, const Budget& budget, device::Timeline* timeline)
    : backend_(backend), budget_(budget), timeline_(timeline), queue_(backend.make_queue()) {}

Link& Engine::link() {
  constexpr std::size_t kAnyPinned = std::size_t{1} << 40;
  if (!link_) link_.emplace(backend_, std::min(budget_.pinned_bytes, kAnyPinned));
  return *link_;
}

std::byte* Engine::reserve(std::int64_t bytes, std::int64_t elsewhere) {
  const auto exceeds_budget = [&](std::int64_t own) {
    return budget_.device_bytes &&
           static_cast<std::size_t>(own + elsewhere) > *budget_.device_bytes;
  };
  if (exceeds_budget(bytes))
    fail<OutOfMemory>("the memory limit is {} bytes", *budget_.device_bytes);
  if (bytes > capacity_ || exceeds_budget(capacity_)) {
    queue_->record()->wait();
    memory_.reset();
    capacity_ = 0;
    memory_ = backend_.allocate(bytes, Memory::device);
    capacity_ = bytes;
  }
  return static_cast<std::byte*>(memory_.get());
}

void Engine::run(Work& work, int slots) {
  if (slots < 1) fail("a transfer needs at least one slot, not {}", slots);
  while (std::ssize(slots_) < slots) slots_.emplace_back();
  try {
    Ring ring(*this, work, slots);
    link_->drive([&] { return ring.step(); });
    if (ring.trace()) compute_end_ = ring.trace()->compute_end();
  } catch (...) {
    drain(*queue_);
    throw;
  }
}

void Engine::move(const Array& to, const Array& from) {
  if (to.empty() || to == from) return;
  const auto on_gpu = [&](const Array& array) {
    return backend_.machine().target == plan::Target::gpu && array.store == nullptr &&
           backend_.locate(array.data) == device::Location::device;
  };
  const bool by_lanes = on_gpu(to) || on_gpu(from);
  if (by_lanes) {
    Move work(to, from, on_gpu(to));
    run(work, 1);
  }
  queue_->record()->wait();
  if (by_lanes) return;
  to.store != nullptr || from.store != nullptr ? copy_stored(to, from) : copy_on_host(to, from);
}

}  // namespace headrace::transfer
