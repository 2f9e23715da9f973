// A GPU for tests. It runs the generated GPU source on the host, and is stricter than a card.
#pragma once

#include <cstddef>
#include <cstdint>

#include <headrace/device.hpp>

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
};

/// Every byte of new device memory and of a block's shared memory: a NaN in any float.
inline constexpr unsigned char kPoison = 0xFF;

/// A new device with the figures of an H200, and memory of its own. Its queues do nothing until an
/// event is waited for; a kernel's fault is then thrown as `Error`. All emulators share kernels.
Device emulated_gpu(const EmulatorOptions& options = {});

bool has_nvrtc();

}  // namespace headrace::test
