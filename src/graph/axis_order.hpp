// The axes along which a run goes, where its arrays lie otherwise than the pipeline was written.
#pragma once

#include <vector>

#include "graph/region.hpp"

namespace headrace::graph {

struct AxisOrder {
  static constexpr PerAxis<int> kAsWritten{0, kZ, kY, kX};

  /// Of the fields whose axes change; 0 if none do.
  int rank = 0;
  /// For each place, the written axis that takes it.
  PerAxis<int> axes = kAsWritten;
  /// If not 0, the last of those has so many elements, and is collapsed into the one before.
  int channels = 0;
  /// By input, the axis along which its elements are adjacent. Empty if that is always the last.
  std::vector<int> inner_axes{};

  /// What a field of `rank` has for each axis, in the new order but not collapsed.
  template <class T>
  PerAxis<T> permuted(const PerAxis<T>& written) const {
    return {written[axes[0]], written[axes[1]], written[axes[2]], written[axes[3]]};
  }
  /// The same for all but the last, which `collapsed` replaces with the one before it.
  template <class T>
  static PerAxis<T> collapse(const PerAxis<T>& permuted, T missing, T collapsed) {
    return {missing, permuted[0], permuted[kZ], collapsed};
  }
  Extents extents(const Extents& written) const {
    const Extents all = permuted(written);
    return channels == 0 ? all : collapse<std::int64_t>(all, 1, all[kY] * all[kX]);
  }

  /// Keeps its capacity.
  void reset() {
    rank = channels = 0;
    axes = kAsWritten;
    inner_axes.clear();
  }

  bool is_as_written() const { return rank == 0 && inner_axes.empty(); }
  bool operator==(const AxisOrder&) const = default;
};

}  // namespace headrace::graph
