// Defines <headrace/spline.hpp>.
#include "formula/b_spline.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include <headrace/spline.hpp>
#include <headrace/ufuncs.hpp>

#include "formula/trace.hpp"
#include "graph/fail.hpp"

namespace headrace {
namespace formula {
namespace {

void require_spline_order(int order) {
  if (order < 0 || order > kHighestSplineOrder)
    fail("a spline's order is {}; it may be 0 to {}", order, kHighestSplineOrder);
}

int binomial(int n, int k) { return k == 0 ? 1 : binomial(n - 1, k - 1) * n / k; }

/// The polynomial of the B-spline from knot `piece` to the next, from the highest power down.
std::vector<long double> spline_piece(int order, int piece) {
  std::vector<long double> factors(order + 1);
  for (int power = 0; power <= order; ++power) {
    for (int knot = 0; knot <= piece; ++knot) {
      factors[power] += (knot % 2 == 0 ? 1 : -1) * binomial(order + 1, knot) *
                        binomial(order, power) * std::pow(piece - knot, power);
    }
    for (int factor = 2; factor <= order; ++factor) factors[power] /= factor;
  }
  return factors;
}

/// The B-spline's values at whole distances from its centre.
std::vector<long double> spline_samples(int order) {
  std::vector<long double> samples;
  for (int piece = order / 2; piece >= 0; --piece) {
    long double sum = 0;
    for (const long double factor : spline_piece(order, piece))
      sum = sum * (order % 2 == 0 ? 0.5L : 1) + factor;
    samples.push_back(sum);
  }
  return samples;
}

}  // namespace

std::vector<Value> weights_at(Value fraction, int order) {
  std::vector<Value> weights;
  for (int tap = 0; tap <= order; ++tap) {
    // The spline is symmetric, and its outer pieces have the fewest terms.
    const bool is_before = 2 * tap < order;
    const Value t = is_before ? fraction.like(1) - fraction : fraction;
    const auto factors = spline_piece(order, is_before ? tap : order - tap);
    Value sum = t.like(static_cast<double>(factors[0]));
    for (const long double factor : std::span(factors).subspan(1))
      sum = factor == 0 ? sum * t : sum * t + static_cast<double>(factor);
    weights.push_back(sum);
  }
  return weights;
}

// The prefilter undoes the sampled B-spline, so its spectrum is the reciprocal of that one's.
std::vector<double> prefilter_weights(int order, DType type) {
  constexpr int kFrequencies = 128;
  const double least =
      2.0 / 3 *
      (detail::part_of(type) == DType::float64 ? std::numeric_limits<double>::epsilon()
                                               : std::numeric_limits<float>::epsilon());
  const std::vector<long double> samples = spline_samples(order);
  std::vector<long double> waves(kFrequencies);
  for (int k = 0; k < kFrequencies; ++k)
    waves[k] = std::cos(2 * std::numbers::pi_v<long double> * k / kFrequencies);
  std::vector<long double> spectrum(kFrequencies, samples[0]);
  for (int k = 0; k < kFrequencies; ++k) {
    for (int offset = 1; offset < std::ssize(samples); ++offset)
      spectrum[k] += 2 * samples[offset] * waves[k * offset % kFrequencies];
  }
  std::vector<double> weights;
  for (int offset = 0; offset < kFrequencies / 2; ++offset) {
    long double sum = 0;
    for (int k = 0; k < kFrequencies; ++k) sum += waves[k * offset % kFrequencies] / spectrum[k];
    if (std::abs(sum) / kFrequencies < least) break;
    weights.push_back(static_cast<double>(sum / kFrequencies));
  }
  // What is cut off must not change a constant.
  double total = -weights[0];
  for (const double weight : weights) total += 2 * weight;
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace formula

Expr spline_coefficient(const Neighbours& values, int axis, int order, DType type) {
  formula::require_spline_order(order);
  const std::vector<double> weights = formula::prefilter_weights(order, type);
  const auto at = [&](int offset) { return values.along(axis, offset).astype(type); };
  Expr sum = 0;
  for (auto offset = static_cast<int>(weights.size()) - 1; offset > 0; --offset)
    sum = sum + weights[offset] * (at(-offset) + at(offset));
  return sum + weights[0] * at(0);
}

std::vector<Expr> spline_weights(const Expr& fraction, int order) {
  formula::require_spline_order(order);
  if (!detail::is_float(fraction.dtype()))
    fail("spline_weights: the fraction is {}, not a float", name_of(fraction.dtype()));
  const auto graph = formula::home_of({&fraction, 1});
  const detail::Term term = formula::term_in(*graph, fraction);
  std::vector<Expr> weights;
  for (const formula::Value weight : formula::weights_at({graph.get(), term.real}, order))
    weights.emplace_back(graph, detail::Term{term.typing, weight.id});
  return weights;
}

}  // namespace headrace
