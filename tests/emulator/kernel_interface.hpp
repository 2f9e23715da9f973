// What passes between the emulator and a kernel. Kernels include it, so it includes nothing.
#pragma once

namespace headrace::emulator {

inline constexpr int kWarpLanes = 32;
/// As the lane of a shuffle: gives a bit for each lane that offers 1.
inline constexpr int kBallot = -1;

/// The running thread, and the services it may call. A `site` is the line of the call.
struct Thread {
  int index;
  unsigned block;
  unsigned blocks;
  unsigned sm;
  char* shared_memory;
  /// Returns whether any thread voted.
  bool (*barrier)(bool vote, int site);
  /// Lets other threads run: for certain, or if the seed says so.
  void (*yield)(bool certain);
  long (*nanoseconds)();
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
