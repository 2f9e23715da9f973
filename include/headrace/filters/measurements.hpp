// Statistics of labelled regions, and Otsu's threshold.
#pragma once

#include <cstdint>
#include <optional>

#include <headrace/filters/arguments.hpp>

namespace headrace::filters {

/// Which elements a measurement takes. With an `index` that has axes, its result has that shape.
struct Regions {
  /// Broadcast against the input. Without them, all elements are one region.
  std::optional<AnyField> labels{};
  /// The labels to measure. Without it, all positive ones are one region.
  std::optional<AnyField> index{};
  /// Promises that each entry of `index` is a whole number from 0 to just below this. Then there is
  /// a total for each such number, and no search.
  std::optional<Size> below{};
  /// Otherwise `index` is sorted and searched. It has one axis, of at most this length.
  std::int64_t longest = 65536;
};

/// How many elements each region has.
AnyField count_labels(const AnyField& input, const Regions& regions = {});
AnyField sum_labels(const AnyField& input, const Regions& regions = {});
AnyField mean(const AnyField& input, const Regions& regions = {});
AnyField variance(const AnyField& input, const Regions& regions = {});
AnyField standard_deviation(const AnyField& input, const Regions& regions = {});
/// These two give 0 for an empty region. Their names differ from NumPy's pointwise functions.
AnyField minimum_labels(const AnyField& input, const Regions& regions = {});
AnyField maximum_labels(const AnyField& input, const Regions& regions = {});
/// A coordinate for each axis of `input`.
AnyFields center_of_mass(const AnyField& input, const Regions& regions = {});

/// As scikit-image's: elements above it are the foreground. Only floats take `nbins`, since each
/// integer has a bin of its own. It is NaN if an element is not finite.
AnyField threshold_otsu(const AnyField& image, int nbins = 256);
/// The same from a histogram. Without `centres`, a bin's is its number.
AnyField threshold_otsu_of(const AnyField& counts, const std::optional<AnyField>& centres = {});

}  // namespace headrace::filters
