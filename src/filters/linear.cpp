#include <algorithm>
#include <cmath>

#include <headrace/filters/linear.hpp>
#include <headrace/ufuncs.hpp>

#include "filters/rules.hpp"
#include "filters/weighted_sum.hpp"

namespace headrace::filters {
namespace {

/// The weights of a correlation that does what is asked.
Taps oriented(Taps taps, bool convolves) {
  if (convolves) return reflected(std::move(taps));
  for (Tap& tap : taps) tap.weight = std::conj(tap.weight);
  return taps;
}

/// The taps of each axis, if the weights are their product to within `tolerance` and that saves
/// work. Integers are left to the formula, which finds their factors exactly.
std::vector<Taps> factors_of(const Taps& taps, double tolerance) {
  constexpr std::size_t kFewestTaps = 16;
  const auto is_whole = [](const Tap& tap) { return tap.weight == std::floor(tap.weight.real()); };
  if (taps.size() < kFewestTaps || !is_box(taps) ||
      (taps.size() <= kMostUnrolledTaps && std::ranges::all_of(taps, is_whole)))
    return {};
  const Tap pivot =
      *std::ranges::max_element(taps, {}, [](const Tap& tap) { return std::abs(tap.weight); });
  std::vector<Taps> factors(pivot.offsets.size());
  for (const Tap& tap : taps) {
    for (std::size_t axis = 0; axis < factors.size(); ++axis) {
      Offsets on_line = pivot.offsets;
      on_line[axis] = tap.offsets[axis];
      if (on_line != tap.offsets) continue;
      Tap& factor = factors[axis].emplace_back(Tap{{}, tap.weight / pivot.weight});
      factor.offsets[axis] = tap.offsets[axis];
    }
  }
  for (const Tap& tap : taps) {
    std::complex<double> product = pivot.weight;
    for (std::size_t axis = 0; axis < factors.size(); ++axis)
      product *= factors[axis][tap.offsets[axis] - taps[0].offsets[axis]].weight;
    if (!(std::abs(product - tap.weight) <= tolerance * std::abs(tap.weight))) return {};
  }
  std::erase_if(factors,
                [](const Taps& line) { return line.size() == 1 && line[0].offsets == Offsets{}; });
  for (Tap& tap : factors.back()) tap.weight *= pivot.weight;
  return factors;
}

AnyField correlated(const AnyField& input, const Array& weights, const Options& options,
                    bool convolves) {
  const std::string name = convolves ? "convolve" : "correlate";
  const DType output = linear_output(input, options, !weights.imaginary.empty());
  Taps taps = oriented(taps_of(input, weights, options, "weights"), convolves);
  // SciPy passes over NaN too.
  std::erase_if(taps, [](const Tap& tap) { return !(std::abs(tap.weight) > 0); });
  const Edge edge = only_edge(options);
  const WeightedSum whole(taps, input.dtype(), output, options.cval);
  const bool is_single = detail::part_of(whole.working()) == DType::float32;
  const std::vector<Taps> factors = factors_of(taps, is_single ? 0x1p-22 : 0x1p-50);
  if (factors.size() < 2) return whole.of(input, edge, name);

  AnyField field = input;
  std::complex<double> cval = options.cval;
  for (const Taps& line : factors) {
    const DType between = detail::is_inexact(whole.working()) ? whole.working() : DType::float64;
    const DType type = &line == &factors.back() ? output : between;
    field = WeightedSum(line, field.dtype(), type, cval).of(field, edge, name);
    std::complex<double> gain = 0;
    for (const Tap& tap : line) gain += tap.weight;
    cval *= gain;
  }
  return field;
}

AnyField correlated1d(const AnyField& input, const Array& weights, int axis, Options options,
                      bool convolves) {
  const DType output = linear_output(input, options, !weights.imaginary.empty());
  options.axes = {axis};
  return WeightedSum(oriented(taps_of(input, weights, options, "weights"), convolves),
                     input.dtype(), output, options.cval)
      .of(input, only_edge(options), convolves ? "convolve1d" : "correlate1d");
}

Taps three_taps(int axis, double before, double centre, double after) {
  Taps taps = taps_of(Line{axis, {-1, 1}, Edge::clamp});
  taps[0].weight = before;
  taps[1].weight = centre;
  taps[2].weight = after;
  return taps;
}

/// A difference along `axis`, smoothed along the others.
AnyField edge_filter(const AnyField& input, int axis, double centre, const Options& options,
                     const std::string& name) {
  const DType output = linear_output(input, options);
  const int first = axis_of(input, axis);
  const std::vector<Mode> modes = options.mode.expanded(input.rank(), "mode");
  const auto pass = [&](const AnyField& field, int along, const Taps& taps) {
    return WeightedSum(taps, field.dtype(), output, options.cval)
        .of(field, edge_of(modes[along]), name);
  };
  AnyField field = pass(input, first, three_taps(first, -1, 0, 1));
  for (const int other : axes_of(input, options.axes)) {
    if (other != first) field = pass(field, other, three_taps(other, 1, centre, 1));
  }
  return field;
}

/// Of `size` numbers, cut off towards zero.
Expr whole_mean(const Expr& total, int size) {
  if (detail::is_unsigned(total.dtype())) return floor_divide(total, size);
  const DType positive = total.dtype() == DType::int32 ? DType::uint32 : DType::uint64;
  const Expr quotient = floor_divide(abs(total).astype(positive), size).astype(total.dtype());
  return where(total < 0, -quotient, quotient);
}

AnyField mean_along(const AnyField& input, const Line& line, DType output,
                    std::complex<double> cval) {
  const DType type = input.dtype();
  const Taps taps = taps_of(line);
  const auto size = static_cast<int>(taps.size());
  const bool is_exact = !detail::is_inexact(type) && detail::bytes_of(type) <= 4 &&
                        (line.edge != Edge::constant || holds(type, cval));
  const auto integers = [&] {
    if (detail::bytes_of(type) == 4) return DType::int64;
    if (detail::is_signed(type)) return DType::int32;
    return detail::bytes_of(type) == 1 && size <= 257 ? DType::uint16 : DType::uint32;
  };
  const DType real =
      detail::is_inexact(output) ? WeightedSum(taps, type, output, cval).working() : DType::float64;
  const DType working = is_exact ? integers() : real;
  return filtered(beyond(input, line.edge, cval, real), "uniform_filter", [&](const Neighbours& a) {
    Expr total = read(a, taps[0].offsets).astype(working);
    for (const Tap& tap : std::span(taps).subspan(1)) total += read(a, tap.offsets).astype(working);
    if (detail::is_inexact(output)) return (total.astype(real) * (1.0 / size)).astype(output);
    return converted(is_exact ? whole_mean(total, size) : total / size, output);
  });
}

}  // namespace

AnyField correlate(const AnyField& input, const Array& weights, const Options& options) {
  return correlated(input, weights, options, false);
}

AnyField convolve(const AnyField& input, const Array& weights, const Options& options) {
  return correlated(input, weights, options, true);
}

AnyField correlate1d(const AnyField& input, const Array& weights, int axis,
                     const Options& options) {
  return correlated1d(input, weights, axis, options, false);
}

AnyField convolve1d(const AnyField& input, const Array& weights, int axis, const Options& options) {
  return correlated1d(input, weights, axis, options, true);
}

AnyField uniform_filter(const AnyField& input, const PerAxis<int>& size, const Options& options) {
  const DType output = linear_output(input, options);
  AnyField field = input;
  for (const Line& line : lines_of(input, size, options))
    field = mean_along(field, line, output, options.cval);
  return converted(field, output);
}

AnyField uniform_filter1d(const AnyField& input, int size, int axis, const Options& options) {
  return uniform_filter(input, size, along_axis(input, size, axis, options));
}

AnyField sobel(const AnyField& input, int axis, const Options& options) {
  return edge_filter(input, axis, 2, options, "sobel");
}

AnyField prewitt(const AnyField& input, int axis, const Options& options) {
  return edge_filter(input, axis, 1, options, "prewitt");
}

AnyField laplace(const AnyField& input, const Options& options) {
  const DType output = linear_output(input, options);
  const std::vector<Line> lines = lines_of(input, 3, {.mode = options.mode, .axes = options.axes});
  if (lines.empty()) return converted(input, output);
  std::vector<WeightedSum> differences;
  std::vector<Edge> edges(input.rank(), lines[0].edge);
  for (const Line& line : lines) {
    differences.emplace_back(three_taps(line.axis, 1, -2, 1), input.dtype(), output, options.cval);
    edges[line.axis] = line.edge;
  }
  const Edge widest = std::ranges::count(edges, Edge::constant) > 0 ? Edge::constant : edges[0];
  Bordered<> field = beyond(input, widest, options.cval, differences[0].working());
  field.edges = edges;
  return filtered(field, "laplace", [&](const Neighbours& a) {
    Expr total = differences[0].of(a);
    for (const WeightedSum& other : std::span(differences).subspan(1)) total += other.of(a);
    return total;
  });
}

}  // namespace headrace::filters
