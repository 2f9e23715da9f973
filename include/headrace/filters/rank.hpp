// Filters that choose one of a window's values.
#pragma once

#include <headrace/filters/arguments.hpp>

namespace headrace::filters {

/// Which neighbours a filter takes. A `mask` goes before a `size`.
struct Footprint {
  /// Of a box.
  std::optional<PerAxis<int>> size{};
  /// SciPy's `footprint`: the neighbours at which it is not 0.
  std::optional<Array> mask{};
  /// Heights, for grey morphology alone.
  std::optional<Array> structure{};
};

AnyField minimum_filter(const AnyField& input, const Footprint& footprint,
                        const Options& options = {});
AnyField maximum_filter(const AnyField& input, const Footprint& footprint,
                        const Options& options = {});
AnyField minimum_filter1d(const AnyField& input, int size, int axis = -1,
                          const Options& options = {});
AnyField maximum_filter1d(const AnyField& input, int size, int axis = -1,
                          const Options& options = {});

/// A negative rank counts from the greatest.
AnyField rank_filter(const AnyField& input, int rank, const Footprint& footprint,
                     const Options& options = {});
AnyField median_filter(const AnyField& input, const Footprint& footprint,
                       const Options& options = {});
AnyField percentile_filter(const AnyField& input, double percentile, const Footprint& footprint,
                           const Options& options = {});

}  // namespace headrace::filters
