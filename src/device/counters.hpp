#pragma once

#include <atomic>
#include <cstdint>

namespace headrace::device {

/// What `headrace::statistics` reports.
struct Counters {
  std::atomic<std::int64_t> kernels_compiled;
  std::atomic<std::int64_t> kernels_from_cache;
  std::atomic<std::int64_t> allocations;
  std::atomic<std::int64_t> plans_from_store;
};

Counters& counters();

}  // namespace headrace::device
