#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <thread>
#include <vector>

namespace bench {

/// Calls `work(i)` for each i below `count`, on all cores. These are plain threads: a oneTBB worker
/// that waits inside one compile could steal another.
inline void side_by_side(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(
      std::min<std::size_t>(std::max(std::thread::hardware_concurrency(), 1U), count));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::size_t i = next++; i < count; i = next++) work(i);
    });
  }
}

}  // namespace bench
