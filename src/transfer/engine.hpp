// The one transfer engine: upload, compute and download lanes, chained by events over a ring of
// slots. Stores are read in a lane before those, and written in one after.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "transfer/link.hpp"

namespace headrace::device {
class Timeline;
}

namespace headrace::transfer {

/// The most bytes that an engine ever holds.
struct Budget {
  std::optional<std::size_t> device_bytes{};
  std::size_t pinned_bytes = std::size_t{32} << 20;
};

/// One chunk's way through the lanes.
struct Turn {
  std::int64_t chunk;
  /// `chunk` modulo the number of slots. The device memory that the work sets aside for a slot is
  /// this turn's alone, from its upload until its download. The next upload may begin while a
  /// store is still written from it, so a slot's targets and sources are apart.
  int slot;
};

/// What an engine runs. The thread that calls `run` asks for each lane's chunks in order, and for
/// uploads ahead of the rest. These calls only describe or enqueue, and may throw.
class Work {
 public:
  virtual ~Work() = default;
  /// False holds the next upload back while the lanes move on; it is then asked again.
  virtual bool may_upload() { return true; }
  /// False if there is no such chunk, which ends the work.
  virtual bool upload(Turn turn, Transfer& copies) = 0;
  virtual void compute(Turn turn, device::Queue& queue) = 0;
  virtual void download(Turn turn, Transfer& copies) = 0;
};

/// Tells the stores what a run of such a work will read. This one is then spent.
void announce_reads(Work&& work, int slots);

/// One thread uses an engine at a time. Once warm, it allocates nothing.
class Engine {
 public:
  /// With a timeline, each run adds the spans of its lanes, and waits for its own end.
  Engine(device::Backend& backend, const Budget& budget, device::Timeline* timeline = nullptr);

  /// The compute lane. A run comes after all that this queue was given, and before all that
  /// follows.
  device::Queue& queue() { return *queue_; }
  /// The other two, which are made when first needed.
  Link& link();

  /// One block of at least `bytes` on the device. To grow, it waits for the lanes and forgets its
  /// contents. `elsewhere` is what the caller holds besides, within the same budget. Throws
  /// `OutOfMemory`.
  std::byte* reserve(std::int64_t bytes, std::int64_t elsewhere = 0);
  std::int64_t reserved() const { return capacity_; }

  /// Up to `slots` chunks are under way at once. Returns when all is enqueued and ordinary memory
  /// and stores are read or written; pinned memory is in use until a later event of `queue`. If
  /// anything throws, no copy or kernel outlasts the call.
  void run(Work& work, int slots);
  /// One copy between any memories, after the queue's work. Returns when it is complete.
  void move(const Array& to, const Array& from);
  /// When the compute lane last ended, if a traced run has ended since this was last asked.
  std::optional<std::int64_t> take_compute_end() { return std::exchange(compute_end_, {}); }

 private:
  class Ring;
  struct Slot {
    Transfer up;
    Transfer down;
  };

  device::Backend& backend_;
  Budget budget_;
  device::Timeline* timeline_;
  std::optional<std::int64_t> compute_end_;
  std::shared_ptr<void> memory_;
  std::int64_t capacity_ = 0;
  std::deque<Slot> slots_;
  // Last, so that they drain before the memory is freed.
  std::optional<Link> link_;
  std::unique_ptr<device::Queue> queue_;
};

}  // namespace headrace::transfer
