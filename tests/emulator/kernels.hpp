#pragma once

#include "device/kernel_cache.hpp"
#include "emulator/grid.hpp"

namespace headrace::emulator {

struct EmulatedKernel final : device::Kernel {
  int registers() const override { return nvrtc_registers; }
  int local_bytes() const override { return nvrtc_local_bytes; }
  int resident_blocks(int threads, std::size_t scratch_bytes) const override {
    return emulator::resident_blocks(threads, scratch_bytes);
  }

  KernelDescription description{};
  int nvrtc_registers = 0;
  int nvrtc_local_bytes = 0;
};

/// Of `EmulatedKernel`s, for the whole process.
device::KernelCache& kernel_cache(bool check_with_nvrtc);

}  // namespace headrace::emulator
