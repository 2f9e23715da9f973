// A GPU for tests. It runs the generated GPU source on the host, and is stricter than a card.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include <headrace/device.hpp>

#include "emulator/monitor.hpp"

struct CUstream_st;

namespace headrace::test {

struct EmulatorOptions {
  /// Decides the order of blocks, warps and lanes.
  std::uint64_t seed = 1;
  /// Of device memory.
  std::size_t capacity_bytes = std::size_t{1} << 30;
  /// If NVRTC is installed, it compiles every source too, for sm_90, and gives `Kernel` its
  /// figures.
  bool check_with_nvrtc = false;
  /// Every thread of a cooperative launch has a stack, so such launches want few.
  int multiprocessors = 132;
  /// Bit i % 3 makes the i-th queue that is made run its work at once.
  unsigned eager_queues = 0;
  /// Each queue runs its work on a thread of its own.
  bool threaded = false;
  std::shared_ptr<Monitor> monitor = std::make_shared<Monitor>();
};

/// Every byte of new device memory and of a block's shared memory: a NaN in any float.
inline constexpr unsigned char kPoison = 0xFF;

/// A new device with the figures of an H200, and memory of its own. By default a queue does nothing
/// until its event is waited for or polled; a fault is then thrown as `Error`. All emulators share
/// kernels.
Device emulated_gpu(const EmulatorOptions& options = {});

/// Stands for a user's kernel: `work` takes its turn in an emulator's stream, or runs at once if
/// the stream is null.
void enqueue(CUstream_st* stream, std::function<void()> work);

/// Captures what `calls` gives to an emulator's stream, as CUDA does in its global mode, and throws
/// if they did what that forbids. The result is the graph: calling it replays it in that stream.
std::function<void()> capture(CUstream_st* stream, const std::function<void()>& calls);

bool has_nvrtc();

/// A sanitized kernel takes several times as long to compile, so large suites then run in part.
extern const bool kSanitized;
extern const bool kAddressSanitized;

}  // namespace headrace::test
