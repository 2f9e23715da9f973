// Small pinned slots, and the oneTBB tasks that copy between them and ordinary memory. The tasks
// never call the device, so none of them waits for it.
#pragma once

#include <oneapi/tbb/spin_mutex.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "device/backend.hpp"
#include "transfer/copy.hpp"

namespace headrace::transfer {

/// One thread calls its members at a time.
class Staging {
 public:
  /// Counts the pieces of one transfer that the host has yet to copy, and stands for that transfer.
  using Pending = std::atomic<std::int64_t>;

  struct Slot {
    enum class State { free, copying, packed, on_link, arrived };

    std::byte* data = nullptr;
    State state = State::free;
    Copy piece{};
    Pending* pending = nullptr;
    /// The thread whose cache holds it, if any.
    int thread = -1;
  };

  Staging(device::Backend& backend, std::int64_t pinned_limit);

  /// Whether the slots are large enough for a run that stages `bytes`, or as large as they may be.
  bool suits(std::int64_t bytes) const { return slot_bytes_ >= slot_bytes_for(bytes); }
  /// Replaces the slots, none of which may be in use, by ones that suit.
  void reserve(std::int64_t bytes);
  std::int64_t slot_bytes() const { return slot_bytes_; }
  std::int64_t slot_count() const { return std::ssize(slots_); }

  /// Queues a piece of an upload to be packed, unless enough are waiting.
  bool offer(const Copy& piece, Pending& pending);
  /// Each gives a slot for the link, or null.
  Slot* take_packed(const Pending& pending);
  Slot* take_for_download(const Copy& piece, Pending& pending);
  /// The link is done with it.
  void uploaded(Slot& slot);
  void downloaded(Slot& slot);
  /// Forgets every piece.
  void clear();

  enum class Progress { none, some, finished };
  /// Calls `step` until it has finished, while the slots are packed and unpacked. No task outlasts
  /// the call.
  void serve(const std::function<Progress()>& step);

 private:
  struct Offer {
    Copy piece;
    Pending* pending;
  };
  using Lock = tbb::spin_mutex::scoped_lock;

  std::int64_t slot_bytes_for(std::int64_t bytes) const;
  Slot* find(Slot::State state, int thread);
  std::int64_t count(Slot::State state) const;
  std::int64_t count_jobs();
  /// Packs or unpacks one slot, if any needs it.
  bool copy_one();
  void help();

  device::Backend& backend_;
  std::int64_t pinned_limit_;
  std::int64_t planned_slots_;
  std::shared_ptr<void> memory_;
  std::int64_t slot_bytes_ = 0;

  tbb::spin_mutex mutex_;  // for the three that follow
  std::vector<Slot> slots_;
  std::vector<Offer> offers_;
  std::int64_t downloads_ = 0;  // slots that wait for the link, or to be unpacked

  std::atomic<int> helpers_ = 0;
  std::atomic<int> running_helpers_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace headrace::transfer
