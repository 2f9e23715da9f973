#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "emulator/kernel_interface.hpp"
#include "emulator/memory.hpp"

namespace headrace::emulator {

inline constexpr int kMaxBlockThreads = 1024;
inline constexpr std::size_t kMaxSharedBytes = std::size_t{227} << 10;

struct Grid {
  KernelDescription kernel;
  std::int64_t blocks;
  int threads;
  std::size_t shared_bytes;
  std::vector<std::byte> arguments;
  std::uint64_t seed;
  int multiprocessors;
  bool cooperative;
};

/// On one multiprocessor. Fewer than a card holds, to keep cooperative launches small.
int resident_blocks(int threads, std::size_t shared_bytes);

/// Runs the blocks one by one or, in a cooperative grid, by turns, and each warp as far as it can
/// go, in orders drawn from the seed. Throws `Error` at the first fault. One grid runs at a time in
/// a process.
void run_grid(const Grid& grid, const std::vector<Range>& memory);

}  // namespace headrace::emulator
