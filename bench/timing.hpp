#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <vector>

#include "gpu.hpp"

namespace bench {

/// Work repeats until both are reached.
struct Repeats {
  std::size_t runs;
  double total_ms;
};

// The warm-up is long enough for an idle GPU to raise its clock.
constexpr Repeats kWarmUp{.runs = 2, .total_ms = 50};
constexpr Repeats kTimed{.runs = 11, .total_ms = 50};
constexpr Repeats kBrief{.runs = 3, .total_ms = 0};

/// The median host time of `work`, with `drain` called before and after each run.
inline double median_ms(const std::function<void()>& work, const Repeats& repeats,
                        void (*drain)() = gpu::drain) {
  std::vector<double> times;
  for (double total = 0; times.size() < repeats.runs || total < repeats.total_ms;) {
    drain();
    const auto start = std::chrono::steady_clock::now();
    work();
    drain();
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    times.push_back(took.count());
    total += took.count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace bench
