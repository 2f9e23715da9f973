#pragma once

#include <cstddef>

namespace headrace::kinds {
struct GpuRates;
}

namespace headrace::plan {

enum class Target { cpu, gpu };

/// What planning needs to know of a processor.
struct Machine {
  Target target = Target::cpu;
  int cores = 1;                  // CPU threads, or GPU multiprocessors
  double cycles_per_second = 0;   // of one core
  double bytes_per_second = 0;    // of main memory, read plus written
  std::size_t scratch_bytes = 0;  // a GPU block's most shared memory; a CPU core's own cache
  std::size_t cache_bytes = 0;    // the last-level cache
  bool has_watchdog = false;      // a display's, which ends a kernel after some seconds
  int floats_per_double = 2;      // of arithmetic in the same time
  /// For a fit of the cost model. Null for its own.
  const kinds::GpuRates* rates = nullptr;
};

}  // namespace headrace::plan
