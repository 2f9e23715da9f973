// One array of a chunked loop: which of its rows each chunk holds, and how they travel. A row is
// all that has one index of the split axis.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include <headrace/chunked_loop.hpp>

#include "device/backend.hpp"
#include "graph/region.hpp"
#include "transfer/array.hpp"

namespace headrace::flow {

using graph::Interval;

/// Every chunk holds all of an array that is not split.
class SplitArray {
 public:
  /// Checks `spec`, which has to outlive it, against the loop's range.
  SplitArray(const detail::LoopArraySpec& spec, Interval range, const device::Backend& backend);

  const detail::LoopArraySpec& spec() const { return *spec_; }
  bool is_split() const { return spec_->axis.has_value(); }
  /// The body works on the caller's own memory.
  bool is_in_place() const { return in_place_; }
  /// All that may be copied.
  const transfer::Array& boxed() const { return boxed_; }

  /// The rows of some iterations; those of them that the chunk before held too; and those that the
  /// next one will. The rest are the ones to upload, and to download.
  Interval held(Interval chunk) const;
  Interval inherited(Interval chunk) const;
  Interval bequeathed(Interval chunk) const;

  /// Device memory for the whole loop: the array itself, or the rows that pass between chunks.
  std::int64_t lasting_bytes() const;
  /// Device memory for one chunk.
  std::int64_t window_bytes(std::int64_t iterations) const;
  /// What one more iteration adds to a copy, in all and to each stretch of adjacent bytes.
  std::int64_t bytes_per_iteration() const;
  std::int64_t stretch_per_iteration() const;

  /// These rows, dense at `memory` unless they stay in place.
  transfer::Array window(Interval rows, std::byte* memory) const;
  /// `part` of the rows of a window that begins with the row `first`.
  transfer::Array rows_within(const transfer::Array& window, std::int64_t first,
                              Interval part) const;
  detail::LoopWindow describe(const transfer::Array& window, Interval rows) const;

  using Visit = std::function<void(const transfer::Array& host, const transfer::Array& device)>;
  /// Pairs `part` of a window's rows, within the box, with the caller's memory.
  void for_each_piece(const transfer::Array& window, std::int64_t first, Interval part,
                      const Visit& visit) const;

 private:
  void check_split() const;
  void take_box();
  std::int64_t bytes_of_rows(std::int64_t rows) const;

  const detail::LoopArraySpec* spec_;
  Interval range_;
  transfer::Array whole_;
  transfer::Array boxed_;
  std::array<Interval, transfer::Array::kAxes> box_{};
  /// Among the axes of a `transfer::Array`.
  int axis_ = 0;
  bool in_place_ = false;
};

/// Checks the range and the arrays, each alone and against the others.
std::vector<SplitArray> split_arrays(const LoopArrays& arrays, Interval range,
                                     const device::Backend& backend);

}  // namespace headrace::flow
