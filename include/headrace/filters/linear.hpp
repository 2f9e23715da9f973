// Weighted sums of neighbours.
#pragma once

#include <headrace/filters/arguments.hpp>

namespace headrace::filters {

AnyField correlate(const AnyField& input, const Array& weights, const Options& options = {});
AnyField convolve(const AnyField& input, const Array& weights, const Options& options = {});
AnyField correlate1d(const AnyField& input, const Array& weights, int axis = -1,
                     const Options& options = {});
AnyField convolve1d(const AnyField& input, const Array& weights, int axis = -1,
                    const Options& options = {});

AnyField uniform_filter(const AnyField& input, const PerAxis<int>& size = 3,
                        const Options& options = {});
AnyField uniform_filter1d(const AnyField& input, int size, int axis = -1,
                          const Options& options = {});

/// These two smooth along `Options::axes`, but have a mode for each of the input's.
AnyField sobel(const AnyField& input, int axis = -1, const Options& options = {});
AnyField prewitt(const AnyField& input, int axis = -1, const Options& options = {});
AnyField laplace(const AnyField& input, const Options& options = {});

struct Gaussian {
  PerAxis<double> sigma;
  /// Of the derivative.
  PerAxis<int> order = 0;
  /// The weights end so many sigmas from the centre, unless a radius is given.
  double truncate = 4;
  PerAxis<std::optional<int>> radius = std::optional<int>();
};

AnyField gaussian_filter(const AnyField& input, const Gaussian& gaussian,
                         const Options& options = {});
AnyField gaussian_filter1d(const AnyField& input, const Gaussian& gaussian, int axis = -1,
                           const Options& options = {});
/// These two choose the order themselves.
AnyField gaussian_laplace(const AnyField& input, const Gaussian& gaussian,
                          const Options& options = {});
AnyField gaussian_gradient_magnitude(const AnyField& input, const Gaussian& gaussian,
                                     const Options& options = {});

}  // namespace headrace::filters
