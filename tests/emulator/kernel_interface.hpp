// What passes between the emulator and a kernel. Kernels include it, so it includes nothing.
#pragma once

namespace headrace::emulator {

inline constexpr int kWarpLanes = 32;

/// The running thread, and the services it may call. A `site` is the line of the call.
struct Thread {
  int index;
  unsigned block;
  unsigned blocks;
  char* shared_memory;
  void (*barrier)(int site);
  unsigned (*shuffle)(unsigned word, int from_lane, int site);
  void (*check_access)(const void* address, int bytes);
};

/// What the entry point returns.
struct KernelDescription {
  int max_threads;
  int argument_bytes;
  void (*run_thread)(const Thread* thread, const void* arguments);
};

}  // namespace headrace::emulator
