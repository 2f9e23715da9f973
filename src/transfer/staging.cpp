#include "transfer/staging.hpp"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <bit>
#include <thread>

#include "device/parallel.hpp"
#include "graph/fail.hpp"

namespace headrace::transfer {
namespace {

using State = Staging::Slot::State;

/// Larger slots fall out of the caches; smaller ones cost more calls to the driver.
constexpr std::int64_t kLargestSlotBytes = std::int64_t{1} << 20;
constexpr std::int64_t kSmallSlotBytes = std::int64_t{64} << 10;
constexpr std::int64_t kSlotAlignment = 64;
constexpr std::int64_t kFewestSlots = 8;
constexpr std::int64_t kMostSlots = 32;
/// Beside fewer, the serving thread gains more by copying than by answering the device promptly.
constexpr int kEnoughHelpers = 4;

}  // namespace

Staging::Staging(device::Backend& backend, std::int64_t pinned_limit)
    : backend_(backend),
      pinned_limit_(pinned_limit),
      planned_slots_(
          std::min(std::clamp(2 * std::int64_t{device::worker_threads()}, kFewestSlots, kMostSlots),
                   pinned_limit / kSlotAlignment)) {}

std::int64_t Staging::slot_bytes_for(std::int64_t bytes) const {
  if (planned_slots_ < 1) {
    fail<OutOfMemory>("staging needs {} bytes of pinned memory, but the limit is {}",
                      kSlotAlignment, pinned_limit_);
  }
  const auto share = std::bit_ceil(static_cast<std::uint64_t>(bytes / planned_slots_));
  return std::min(std::clamp(static_cast<std::int64_t>(share), kSmallSlotBytes, kLargestSlotBytes),
                  pinned_limit_ / planned_slots_ / kSlotAlignment * kSlotAlignment);
}

void Staging::reserve(std::int64_t bytes) {
  const std::int64_t size = slot_bytes_for(bytes);
  slot_bytes_ = 0;
  slots_.clear();
  memory_.reset();
  memory_ = backend_.allocate(planned_slots_ * size, Memory::pinned);
  offers_.reserve(planned_slots_);
  for (std::int64_t index = 0; index < planned_slots_; ++index)
    slots_.push_back({.data = static_cast<std::byte*>(memory_.get()) + index * size});
  slot_bytes_ = size;
}

bool Staging::offer(const Copy& piece, Pending& pending) {
  const Lock lock(mutex_);
  if (offers_.size() == slots_.size()) return false;
  offers_.push_back({piece, &pending});
  return true;
}

Staging::Slot* Staging::take_packed(const Pending& pending) {
  const Lock lock(mutex_);
  for (Slot& slot : slots_) {
    if (slot.state != State::packed || slot.pending != &pending) continue;
    slot.state = State::on_link;
    return &slot;
  }
  return nullptr;
}

Staging::Slot* Staging::take_for_download(const Copy& piece, Pending& pending) {
  const Lock lock(mutex_);
  // A backlog would only go cold, and leave uploads no room.
  Slot* slot = 3 * downloads_ < slot_count() ? find(State::free, -1) : nullptr;
  if (slot == nullptr) return nullptr;
  *slot = {slot->data, State::on_link, piece, &pending};
  ++downloads_;
  return slot;
}

void Staging::uploaded(Slot& slot) {
  const Lock lock(mutex_);
  slot.state = State::free;
}

void Staging::downloaded(Slot& slot) {
  const Lock lock(mutex_);
  slot.state = State::arrived;
}

void Staging::clear() {
  for (Slot& slot : slots_) slot.state = State::free;
  offers_.clear();
  downloads_ = 0;
}

Staging::Slot* Staging::find(State state, int thread) {
  Slot* first = nullptr;
  for (Slot& slot : slots_) {
    if (slot.state != state) continue;
    if (slot.thread == thread) return &slot;
    if (first == nullptr) first = &slot;
  }
  return first;
}

std::int64_t Staging::count(State state) const {
  return std::ranges::count(slots_, state, &Slot::state);
}

std::int64_t Staging::count_jobs() {
  const Lock lock(mutex_);
  return count(State::arrived) + std::min(std::ssize(offers_), count(State::free));
}

// A thread that has just unpacked a slot packs the same one next, while it is in its cache.
bool Staging::copy_one() {
  const int thread = tbb::this_task_arena::current_thread_index();
  Lock lock(mutex_);
  Slot* empty = offers_.empty() ? nullptr : find(State::free, thread);
  Slot* arrived = find(State::arrived, thread);
  const bool packs = empty != nullptr && (empty->thread == thread || arrived == nullptr);
  Slot* slot = packs ? empty : arrived;
  if (slot == nullptr) return false;
  if (packs) {
    slot->piece = offers_.front().piece;
    slot->pending = offers_.front().pending;
    offers_.erase(offers_.begin());
  } else {
    --downloads_;
  }
  slot->state = State::copying;
  slot->thread = thread;
  lock.release();

  (packs ? slot->piece.with_target(slot->data) : slot->piece.with_source(slot->data)).run_here();

  lock.acquire(mutex_);
  slot->state = packs ? State::packed : State::free;
  --*slot->pending;
  return true;
}

void Staging::help() {
  ++running_helpers_;
  while (!stopping_ && copy_one()) {
  }
  --running_helpers_;
  --helpers_;
}

void Staging::serve(const std::function<Progress()>& step) {
  const auto serve_all = [&] {
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::task_group tasks(context);
    const auto stop = [this](tbb::task_group* group) {
      stopping_ = true;
      group->wait();
      stopping_ = false;
    };
    const std::unique_ptr<tbb::task_group, decltype(stop)> stopper(&tasks, stop);
    const int most_helpers = tbb::this_task_arena::max_concurrency() - 1;

    for (Progress progress = step(); progress != Progress::finished; progress = step()) {
      const std::int64_t jobs = count_jobs();
      const int running = running_helpers_;
      const bool joins_in = running < kEnoughHelpers;
      const std::int64_t wanted = running + jobs - (joins_in ? 1 : 0);
      while (helpers_ < std::min<std::int64_t>(wanted, most_helpers)) {
        ++helpers_;
        tasks.run([this] { help(); });
      }
      const bool copied = jobs > 0 && joins_in && copy_one();
      if (!copied && progress == Progress::none) std::this_thread::yield();
    }
  };
  // Isolated for the reasons of `parallel_ranges`.
  device::on_workers([&serve_all] { tbb::this_task_arena::isolate(serve_all); });
}

}  // namespace headrace::transfer
