#pragma once

#include <atomic>
#include <cstdint>

namespace headrace::test {

enum class Fault {
  allocation,    // throws `OutOfMemory`
  refused_copy,  // the call that enqueues it throws
  broken_copy,   // it stops its queue, and those that wait for it, when its turn comes
};

/// Measures an emulated GPU, and makes it fail. Thread-safe.
class Monitor {
 public:
  struct Gauge {
    std::atomic<std::int64_t> live = 0;
    std::atomic<std::int64_t> peak = 0;
  };

  /// After `spared` more operations of its kind, one fails with "injected" in its message.
  void inject(Fault fault, std::int64_t spared) {
    fault_ = fault;
    countdown_ = spared;
    struck_ = false;
  }
  /// Whether the fault has struck.
  bool disarm() {
    countdown_ = -1;
    return struck_;
  }
  /// The emulator asks at each operation.
  bool strikes(Fault fault) {
    if (fault != fault_ || countdown_-- != 0) return false;
    struck_ = true;
    return true;
  }

  /// In bytes.
  Gauge device;
  Gauge pinned;
  /// Of the copies that have run. A card is slow at those of ordinary memory.
  std::atomic<std::int64_t> copies = 0;
  std::atomic<std::int64_t> pageable_copies = 0;
  std::atomic<std::int64_t> uploaded_bytes = 0;
  std::atomic<std::int64_t> downloaded_bytes = 0;

 private:
  std::atomic<Fault> fault_ = Fault::allocation;
  std::atomic<std::int64_t> countdown_ = -1;
  std::atomic<bool> struck_ = false;
};

}  // namespace headrace::test
