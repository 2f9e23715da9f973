// Grey and binary morphology.
#pragma once

#include <headrace/filters/rank.hpp>

namespace headrace::filters {

AnyField grey_erosion(const AnyField& input, const Footprint& footprint,
                      const Options& options = {});
AnyField grey_dilation(const AnyField& input, const Footprint& footprint,
                       const Options& options = {});
AnyField grey_opening(const AnyField& input, const Footprint& footprint,
                      const Options& options = {});
AnyField grey_closing(const AnyField& input, const Footprint& footprint,
                      const Options& options = {});
AnyField morphological_gradient(const AnyField& input, const Footprint& footprint,
                                const Options& options = {});
AnyField morphological_laplace(const AnyField& input, const Footprint& footprint,
                               const Options& options = {});
AnyField white_tophat(const AnyField& input, const Footprint& footprint,
                      const Options& options = {});
AnyField black_tophat(const AnyField& input, const Footprint& footprint,
                      const Options& options = {});

/// An element is true if it is not 0.
struct BinaryOptions {
  /// With none, the centre and its nearest neighbours.
  std::optional<Array> structure{};
  /// With less than 1, until nothing changes.
  int iterations = 1;
  /// Only elements at which it is true may change.
  std::optional<AnyField> mask{};
  bool border_value = false;
  PerAxis<int> origin = 0;
  Axes axes{};
  DType output = DType::boolean;
};

AnyField binary_erosion(const AnyField& input, const BinaryOptions& options = {});
AnyField binary_dilation(const AnyField& input, const BinaryOptions& options = {});
AnyField binary_opening(const AnyField& input, const BinaryOptions& options = {});
AnyField binary_closing(const AnyField& input, const BinaryOptions& options = {});
/// Dilates until nothing changes.
AnyField binary_propagation(const AnyField& input, BinaryOptions options = {});
/// This and the next have no iterations, mask or border value.
AnyField binary_fill_holes(const AnyField& input, BinaryOptions options = {});
/// True where the structure of `options` meets only true elements, and `misses` only false ones.
/// Those are by default the rest of the first structure, with its origin.
AnyField binary_hit_or_miss(const AnyField& input, const BinaryOptions& options = {},
                            const std::optional<Array>& misses = {},
                            const std::optional<PerAxis<int>>& origin_of_misses = {});

/// Three elements along each axis, of which those within `connectivity` steps of the centre are 1.
Array generate_binary_structure(int rank, int connectivity);
/// One that does at once what `structure` does in so many iterations.
Array iterate_structure(const Array& structure, int iterations);

}  // namespace headrace::filters
