#pragma once

#include <map>
#include <vector>

#include "device/cuda/api.hpp"

namespace headrace::test {

/// What the stand-in for the driver and for NVRTC tells.
struct StandInMachine {
  /// A GPU's attributes. Asking for another fails.
  using Gpu = std::map<int, int>;

  std::vector<Gpu> gpus{};
  int init_result = 0;
  int context_result = 0;
  int driver_version = 13000;
  /// Of an NVRTC 12.
  int nvrtc_minor = 3;

  /// Its memory clock is 0, as on Jetson Thor.
  static Gpu gpu(int architecture) {
    using namespace device::cuda;
    return {{kDeviceMajor, architecture / 10},  {kDeviceMinor, architecture % 10},
            {kDeviceMultiprocessors, 20},       {kDeviceDefaultSharedBytes, 48 << 10},
            {kDeviceMostSharedBytes, 99 << 10}, {kDeviceKilohertz, 1000000},
            {kDeviceMemoryKilohertz, 0},        {kDeviceMemoryBusBits, 256},
            {kDeviceCacheBytes, 32 << 20},      {kDeviceHasWatchdog, 0}};
  }
};

}  // namespace headrace::test
