#include "filters/weighted_sum.hpp"

#include <algorithm>
#include <cmath>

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

/// A CPU would wait for each step of one long chain.
Expr total_of(std::vector<Expr> terms) {
  const std::size_t chains = std::clamp<std::size_t>(terms.size() / 8, 1, 4);
  for (std::size_t index = chains; index < terms.size(); ++index)
    terms[index] = terms[index - chains] + terms[index];
  Expr total = terms.back();
  for (std::size_t chain = 1; chain < chains; ++chain) total += terms[terms.size() - 1 - chain];
  return total;
}

}  // namespace

WeightedSum::WeightedSum(Taps taps, DType input, DType output, std::complex<double> cval)
    : taps_(std::move(taps)),
      output_(output),
      cval_(cval),
      may_meet_nan_(detail::is_inexact(input) || !std::isfinite(std::abs(cval))),
      is_whole_(std::ranges::all_of(taps_, is_small_integer, &Tap::weight)),
      working_(output) {
  // Such a sum wraps alike in any width. In a loop's text that might be an overflow.
  if (is_whole_ && taps_.size() <= kMostUnrolledTaps && is_small_integer(cval) &&
      !detail::is_inexact(input) && detail::is_integer(output))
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

Expr WeightedSum::of(const Neighbours& input, std::optional<Radius> radius) const {
  const auto value = [&](const Tap& tap) { return read(input, tap.offsets).astype(working_); };
  const auto times = [&](const Expr& weight, const Expr& number) {
    if (!detail::is_complex(working_) || detail::is_complex(weight.dtype())) return weight * number;
    return weight.astype(detail::part_of(working_)) * number;
  };
  std::vector<Expr> terms;
  // From both ends inwards, so that the small weights of a bell come first.
  const Taps opposite = reflected(taps_);
  std::size_t first = 0;
  std::size_t end = taps_.size();
  for (; (!is_whole_ || radius) && first + 1 < end; ++first, --end) {
    const Tap& near = taps_[first];
    const Tap& far = taps_[end - 1];
    if (near.offsets != opposite[first].offsets) break;
    if (near.weight != far.weight && near.weight != -far.weight) break;
    Expr weight = weight_of(near);
    Expr pair = near.weight == far.weight ? value(near) + value(far) : value(near) - value(far);
    if (const int distance = std::ranges::max(far.offsets); radius && distance > radius->least) {
      const Expr counts = distance <= variable(radius->actual);
      // A weight of 0 would not hide a NaN.
      Expr& masked = may_meet_nan_ ? pair : weight;
      masked = where(counts, masked, 0);
    }
    terms.push_back(times(weight, pair));
  }
  for (; first < end; ++first) terms.push_back(times(weight_of(taps_[first]), value(taps_[first])));
  return converted(terms.empty() ? Expr(0).astype(working_) : total_of(terms), output_);
}

AnyField WeightedSum::of(const AnyField& input, Edge edge, const std::string& name,
                         std::optional<Radius> radius) const {
  // A stage of its own converts each element once, not once for each tap.
  const bool converts = detail::is_float(working_) && taps_.size() > 3;
  const Bordered<> field = beyond(converts ? input.astype(working_) : input, edge, cval_, working_);
  if (taps_.size() > kMostUnrolledTaps && !detail::is_complex(working_))
    return converted(folded(field, taps_, {working_, "0", "total + weight * x"}, name), output_);
  return filtered(field, name, [&](const Neighbours& given) { return of(given, radius); });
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
