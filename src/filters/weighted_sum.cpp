#include "filters/weighted_sum.hpp"

#include <algorithm>
#include <cmath>

#include <headrace/text_stage.hpp>
#include <headrace/ufuncs.hpp>
#include <headrace/variable.hpp>

#include "filters/loops.hpp"
#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

bool is_small_integer(std::complex<double> number) {
  return number == std::floor(number.real()) && std::abs(number) <= 0x1p20;
}

bool has_only_positive_weights(const Taps& taps) {
  return std::ranges::all_of(taps, [](const Tap& tap) { return tap.weight.real() >= 0; });
}

bool fits_float32(DType dtype) {
  return detail::bytes_of(dtype) <= 2 || detail::part_of(dtype) == DType::float32;
}

/// SciPy takes doubles. An integer result is cut off, which magnifies an error to 1. A later pass
/// adds to that if one weight dominates, and a negative result may wrap.
bool needs_doubles(const Taps& taps, DType input, DType output, std::complex<double> cval) {
  double heaviest = 0;
  for (const Tap& tap : taps) heaviest = std::max(heaviest, std::abs(tap.weight));
  if (!fits_float32(input) || !fits_float32(output) || !holds(DType::float32, cval)) return true;
  if (heaviest > 0x1p60 || heaviest < 0x1p-60) return true;
  return !detail::is_inexact(output) && (heaviest > 0.45 || !has_only_positive_weights(taps));
}

/// Lifts a sum over its rounding errors, so that a flat area keeps its value when it is cut off.
double lift_for(DType output, DType working) {
  if (detail::is_inexact(output) || detail::bytes_of(output) == 8) return 1;
  if (working == DType::float64) return 1 + 0x1p-48;
  return 1 + (detail::bytes_of(output) == 1 ? 0x1p-18 : 0x1p-21);
}

}  // namespace

WeightedSum::WeightedSum(Taps taps, DType input, DType output, std::complex<double> cval)
    : taps_(std::move(taps)),
      output_(output),
      cval_(cval),
      is_whole_(std::ranges::all_of(taps_, is_small_integer, &Tap::weight)),
      working_(output) {
  // Such a sum wraps alike in any width.
  if (is_whole_ && is_small_integer(cval) && !detail::is_inexact(input) &&
      detail::is_integer(output))
    return;
  working_ = needs_doubles(taps_, input, output, cval) ? DType::float64 : DType::float32;
  if (!is_whole_ && has_only_positive_weights(taps_)) {
    for (Tap& tap : taps_) tap.weight *= lift_for(output, working_);
  }
  const auto is_complex = [](const Tap& tap) { return tap.weight.imag() != 0; };
  if (detail::is_complex(input) || std::ranges::any_of(taps_, is_complex))
    working_ = promote_types(working_, DType::complex64);
}

Expr WeightedSum::weight_of(const Tap& tap) const {
  const double real = tap.weight.real();
  if (is_whole_) return Expr(static_cast<std::int64_t>(real)).astype(detail::part_of(working_));
  const Expr weight = tap.weight.imag() == 0 ? Expr(real) : Expr(tap.weight);
  // A functor has 4096 bytes for what it is passed.
  return taps_.size() * detail::bytes_of(working_) <= 3200 ? variable(weight) : weight;
}

Expr WeightedSum::of(const Neighbours& input, std::optional<int> radius) const {
  const auto value = [&](const Tap& tap) { return read(input, tap.offsets).astype(working_); };
  const auto times = [&](const Expr& weight, const Expr& number) {
    if (!detail::is_complex(working_) || detail::is_complex(weight.dtype())) return weight * number;
    return weight.astype(detail::part_of(working_)) * number;
  };
  std::optional<Expr> total;
  const auto add = [&](const Expr& term) { total = total ? *total + term : term; };
  // From both ends inwards, so that the small weights of a bell come first.
  const Taps opposite = reflected(taps_);
  std::size_t first = 0;
  std::size_t end = taps_.size();
  for (; (!is_whole_ || radius) && first + 1 < end; ++first, --end) {
    const Tap& near = taps_[first];
    const Tap& far = taps_[end - 1];
    if (near.offsets != opposite[first].offsets) break;
    if (near.weight != far.weight && near.weight != -far.weight) break;
    add(times(weight_of(near),
              near.weight == far.weight ? value(near) + value(far) : value(near) - value(far)));
    const int distance = *std::ranges::max_element(far.offsets);
    // The padding is at most the last quarter.
    if (radius && 4 * first < taps_.size() / 2)
      total = where(distance <= variable(*radius), *total, Expr(0).astype(working_));
  }
  for (; first < end; ++first) add(times(weight_of(taps_[first]), value(taps_[first])));
  return converted(total.value_or(Expr(0).astype(working_)), output_);
}

AnyField WeightedSum::of(const AnyField& input, Edge edge, const std::string& name,
                         std::optional<int> radius) const {
  const Bordered<> field = beyond(input, edge, cval_, working_);
  if (taps_.size() > kMostUnrolledTaps && !detail::is_complex(working_))
    return converted(by_loop(field, name), output_);
  return filtered(field, name, [&](const Neighbours& given) { return of(given, radius); });
}

AnyField WeightedSum::by_loop(const Bordered<>& input, const std::string& name) const {
  // A CPU's vectors take a run side by side, and a GPU's thread loads each value once for it.
  constexpr int kRun = 16;
  const int rank = input.field.rank();
  const DType total = detail::is_float(working_) ? working_ : DType::float64;
  const std::string add = fmt::format(
      "for (int i = 0; i < {}; ++i) out[i] += kWeights[tap] * static_cast<Result>(v(i));", kRun);
  return text_stage({table_of_weights(taps_, "Result") + for_each_tap(taps_, rank, add, rank - 1),
                     total, kRun, rank - 1},
                    input, window_of(taps_, rank), name);
}

DType linear_output(const AnyField& input, const Options& options, bool has_complex_weights) {
  const bool is_complex = detail::is_complex(input.dtype());
  if (!is_complex && !has_complex_weights) return options.output.value_or(input.dtype());
  if (!is_complex && options.cval.imag() != 0)
    refuse(Refusal::value, "cval is complex, but the input is not");
  const DType output = options.output.value_or(promote_types(input.dtype(), DType::complex64));
  if (!detail::is_complex(output))
    refuse(Refusal::runtime, "the output must have a complex type, not {}", name_of(output));
  return output;
}

}  // namespace headrace::filters
