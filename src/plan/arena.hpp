#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "graph/region.hpp"

namespace headrace::plan {

/// Assigns offsets in one block of memory, first fit, reusing what was released.
class Arena {
 public:
  explicit Arena(std::int64_t alignment) : alignment_(alignment) {}

  std::int64_t take(std::int64_t bytes) {
    bytes = graph::round_up(std::max<std::int64_t>(bytes, 1), alignment_);
    std::int64_t offset = 0;
    for (const auto& [begin, end] : taken_) {
      if (offset + bytes <= begin) break;
      offset = std::max(offset, end);
    }
    taken_[offset] = offset + bytes;
    peak_ = std::max(peak_, offset + bytes);
    return offset;
  }
  /// Marks memory that another arena gave out. Reserved ranges may overlap.
  void reserve(std::int64_t offset, std::int64_t bytes) {
    std::int64_t& end = taken_[offset];
    end = std::max(end, offset + graph::round_up(bytes, alignment_));
  }
  void release(std::int64_t offset) { taken_.erase(offset); }
  std::int64_t peak() const { return peak_; }

 private:
  std::int64_t alignment_;
  std::int64_t peak_ = 0;
  std::map<std::int64_t, std::int64_t> taken_;
};

}  // namespace headrace::plan
