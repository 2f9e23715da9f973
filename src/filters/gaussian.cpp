#include <algorithm>
#include <bit>
#include <cmath>

#include <headrace/filters/linear.hpp>
#include <headrace/ufuncs.hpp>

#include "filters/rules.hpp"
#include "filters/weighted_sum.hpp"

namespace headrace::filters {
namespace {

constexpr int kHighestOrder = 100;

/// Radii that round up to the same share a kernel: 1 to 4, 6, 8, 10, 12, 14, 16, 20, 24 and so on.
int padded_radius(int radius) {
  if (radius <= 4) return radius;
  const int step = std::max(2, static_cast<int>(std::bit_floor(radius - 1U)) / 4);
  const int padded = (radius + step - 1) / step * step;
  return 2 * padded < kMostUnrolledTaps ? padded : radius;
}

/// A derivative of the bell is the bell times this polynomial, whose lowest power comes first.
std::vector<double> polynomial_of(double sigma, int order) {
  std::vector<double> factors{1};
  for (int done = 0; done < order; ++done) {
    std::vector<double> next(factors.size() + 1);
    for (std::size_t power = 0; power < factors.size(); ++power) {
      if (power > 0) next[power - 1] += static_cast<double>(power) * factors[power];
      next[power + 1] -= factors[power] / (sigma * sigma);
    }
    factors = next;
  }
  return factors;
}

AnyField gaussian_along(const AnyField& input, int axis, double sigma, int order, double truncate,
                        std::optional<int> given_radius, Edge edge, const Options& options) {
  const double reach = given_radius ? *given_radius : std::trunc(truncate * sigma + 0.5);
  if (!(reach >= 0) || std::isinf(reach) || sigma == 0 || std::isnan(sigma))
    refuse(Refusal::value, "sigma is {} and the radius {}; both must be positive", sigma, reach);
  if (order < 0 || order > kHighestOrder)
    refuse(Refusal::value, "the order is {}; it may be 0 to {}", order, kHighestOrder);
  const int radius = bounds_of(2 * static_cast<std::int64_t>(std::min(reach, 1e15)) + 1, 0).high;
  const auto bell = [&](double x) { return std::exp(-0.5 / (sigma * sigma) * x * x); };
  double area = 0;
  for (int x = -radius; x <= radius; ++x) area += bell(x);
  const std::vector<double> polynomial = polynomial_of(sigma, order);

  const int padded = padded_radius(radius);
  Taps taps = taps_of(Line{axis, {-padded, padded}, edge});
  for (Tap& tap : taps) {
    const double x = -tap.offsets[axis];
    double factor = 0;
    for (std::size_t power = polynomial.size(); power-- > 0;)
      factor = factor * x + polynomial[power];
    tap.weight = factor * bell(x) / area;
  }
  int least = radius;
  while (least > 0 && padded_radius(least - 1) == padded) --least;
  return WeightedSum(taps, input.dtype(), *options.output, options.cval)
      .of(input, edge, "gaussian_filter", Radius{radius, least});
}

/// One for each filtered axis, of that order along it. All of one's passes take that axis's mode.
AnyFields derivatives_of(const AnyField& input, Gaussian gaussian, int order,
                         const Options& options) {
  const std::vector<int> axes = axes_of(input, options.axes);
  const std::vector<Mode> modes = options.mode.expanded(axes.size(), "mode");
  AnyFields derivatives;
  for (const int axis : axes) {
    std::vector<int> orders(input.rank());
    orders[axis] = order;
    gaussian.order = orders;
    derivatives.push_back(gaussian_filter(
        input, gaussian, {options.output, modes[derivatives.size()], options.cval}));
  }
  return derivatives;
}

}  // namespace

AnyField gaussian_filter(const AnyField& input, const Gaussian& gaussian, const Options& options) {
  const Options typed{.output = linear_output(input, options), .cval = options.cval};
  const std::vector<int> axes = axes_of(input, options.axes);
  const auto sigmas = gaussian.sigma.expanded(axes.size(), "sigma");
  const auto orders = gaussian.order.expanded(axes.size(), "order");
  const auto radii = gaussian.radius.expanded(axes.size(), "radius");
  const auto modes = options.mode.expanded(axes.size(), "mode");
  AnyField field = input;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    if (sigmas[index] > 1e-15) {
      field = gaussian_along(field, axes[index], sigmas[index], orders[index], gaussian.truncate,
                             radii[index], edge_of(modes[index]), typed);
    }
  }
  return converted(field, *typed.output);
}

AnyField gaussian_filter1d(const AnyField& input, const Gaussian& gaussian, int axis,
                           const Options& options) {
  return gaussian_along(input, axis_of(input, axis), gaussian.sigma.expanded(1, "sigma")[0],
                        gaussian.order.expanded(1, "order")[0], gaussian.truncate,
                        gaussian.radius.expanded(1, "radius")[0], only_edge(options),
                        {.output = linear_output(input, options), .cval = options.cval});
}

AnyField gaussian_laplace(const AnyField& input, const Gaussian& gaussian, const Options& options) {
  const std::vector<int> axes = axes_of(input, options.axes);
  // As in SciPy, sigmas follow the order of `axes` only if some axis is left out.
  Gaussian by_axis = gaussian;
  if (std::ssize(axes) < input.rank()) {
    std::vector<double> sigmas(input.rank());
    for (std::size_t index = 0; const double sigma : gaussian.sigma.expanded(axes.size(), "sigma"))
      sigmas[axes[index++]] = sigma;
    by_axis.sigma = sigmas;
  }
  std::optional<AnyField> total;
  for (const AnyField& each : derivatives_of(input, by_axis, 2, options))
    total = total ? *total + each : each;
  return converted(total.value_or(input), linear_output(input, options));
}

AnyField gaussian_gradient_magnitude(const AnyField& input, const Gaussian& gaussian,
                                     const Options& options) {
  std::optional<AnyField> total;
  for (const AnyField& each : derivatives_of(input, gaussian, 1, options))
    total = total ? *total + each * each : each * each;
  return converted(total ? sqrt(*total) : input, linear_output(input, options));
}

}  // namespace headrace::filters
