// A thread that reads stores, or writes them, while the other lanes go on.
#pragma once

#include <condition_variable>

#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "transfer/block.hpp"
#include "transfer/link.hpp"

namespace headrace::transfer {

/// Takes one run's chunks in order. Its thread starts with the first copy of a store, and is
/// stopped and joined at the end.
class StoreLane {
 public:
  /// Unless the device's memory is the host's, copies pass through a mirror of each slot.
  explicit StoreLane(bool mirrors) : has_mirrors_(mirrors) {}

  /// Takes a transfer's copies of stores, and leaves it those between the device and the mirror.
  void divert(int slot, Transfer& transfer);
  /// Begins the copies that were diverted.
  void start(int slot);
  /// Whether the slot's are complete. Throws what any has thrown.
  bool is_done(int slot);
  /// Until more copies are complete, or a moment has passed. False at once if none is under way.
  bool wait();

 private:
  struct Slot {
    std::vector<Transfer::Pair> copies;
    Block mirror;
    bool is_busy = false;
  };

  void serve(const std::stop_token& stop);

  bool has_mirrors_;
  std::vector<std::unique_ptr<Slot>> slots_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Slot*> waiting_;
  std::exception_ptr failure_;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace headrace::transfer
