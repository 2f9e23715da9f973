#include <algorithm>

#include <headrace/filters/morphology.hpp>
#include <headrace/sweep.hpp>

#include "filters/extremes.hpp"
#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

AnyField truth_of(const AnyField& field) {
  require_real(field.dtype(), "the input");
  return field.astype(DType::boolean);
}

Array structure_of(const AnyField& input, const BinaryOptions& options) {
  const auto axes = static_cast<int>(axes_of(input, options.axes).size());
  return options.structure ? *options.structure : generate_binary_structure(axes, 1);
}

Taps true_taps(const AnyField& input, const BinaryOptions& options) {
  const Options placed{.origin = options.origin, .axes = options.axes};
  return without_zeros(taps_of(input, structure_of(input, options), placed, "structure"));
}

/// Repeated erosion, which takes the least of zeros and ones, or dilation.
class Spread {
 public:
  Spread(Taps taps, Extreme extreme, std::optional<AnyField> mask, bool border)
      : taps_(std::move(taps)), extreme_(extreme), mask_(mask), border_(border) {}

  AnyField once(const AnyField& field) const {
    const auto of_nothing = [&](const Neighbours& /*a*/) {
      return Expr(!dilates()).astype(field.dtype());
    };
    const AnyField next = taps_.empty() ? filtered({field}, "binary_morphology", of_nothing)
                                        : extreme_of(bordered_of(field), taps_, extreme_);
    return mask_ ? (*mask_ & next) | (~*mask_ & field) : next;
  }

  AnyField repeated(AnyField field, int iterations) const {
    constexpr int kMostWrittenOut = 2;
    constexpr int kMostUntested = 128;
    if (iterations < 1) return settled(field);
    if (iterations > kMostUntested) return until_stable(field, iterations, false);
    if (iterations > 1 && !mask_ && is_box(taps_) && has_tap({})) return by_box(field, iterations);
    if (iterations > kMostWrittenOut) {
      return iterate(iterations, {field},
                     [&](const AnyFields& now) { return AnyFields{once(now[0])}; })[0];
    }
    for (int done = 0; done < iterations; ++done) field = once(field);
    return field;
  }

 private:
  bool dilates() const { return extreme_ == Extreme::greatest; }
  Bordered<> bordered_of(const AnyField& field) const { return {field, Edge::constant, border_}; }
  bool has_tap(const Offsets& offsets) const {
    return std::ranges::count(taps_, offsets, &Tap::offsets) > 0;
  }

  /// Steps with a box add up to one with a larger box.
  AnyField by_box(AnyField field, int iterations) const {
    constexpr int kLongestReach = 4000;
    for (int axis = 0; const auto [low, high] : bounds_of(taps_, field.rank())) {
      const int at_once = kLongestReach / std::max({-low, high, 1});
      for (int left = iterations; left > 0; left -= std::max(at_once, 1)) {
        const int steps = std::clamp(at_once, 1, left);
        const Taps line = taps_of(Line{axis, {steps * low, steps * high}, Edge::constant});
        field = extreme_of(bordered_of(field), line, extreme_);
      }
      ++axis;
    }
    return field;
  }

  AnyField settled(const AnyField& field) const {
    // Where each step only adds, or only removes, there are no more steps than elements.
    Size elements = 1;
    for (int axis = 0; axis < field.rank(); ++axis) elements = elements * field.extent(axis);
    return until_stable(field, elements + 1, has_tap({}));
  }

  /// Sweeps reach the same end as steps do, but cross a whole line at once.
  AnyField until_stable(const AnyField& start, const Size& most_steps, bool sweeps) const {
    constexpr int kStepsBetweenTests = 16;
    // A CPU's vectors sweep and reduce bytes, but not bools.
    Spread bytes = *this;
    if (mask_) bytes.mask_ = mask_->astype(DType::uint8);
    const auto is_stable = [&](const AnyFields& now) {
      return (bytes.once(now[0]) ^ now[0]).max() == 0;
    };
    const auto body = [&](const AnyFields& now) {
      return AnyFields{bytes.once(sweeps ? bytes.swept(now[0]) : now[0])};
    };
    const auto stop = until(is_stable, sweeps ? 1 : kStepsBetweenTests, most_steps);
    return iterate(stop, {start.astype(DType::uint8)}, body).first[0].astype(DType::boolean);
  }

  AnyField swept(AnyField field) const {
    const auto step = [&](std::span<const Expr> carry, std::span<const Neighbours> given) {
      const Expr is_open = mask_ ? Expr(given[1]) : Expr(std::uint8_t{1});
      return std::vector{dilates() ? given[0] | (carry[0] & is_open)
                                   : given[0] & (carry[0] | ~is_open)};
    };
    for (int axis = 0; axis < field.rank(); ++axis) {
      for (const int from : {-1, 1}) {
        Offsets neighbour{};
        neighbour[axis] = from;
        if (!has_tap(neighbour)) continue;
        std::vector<Bordered<>> fields{{field}};
        if (mask_) fields.push_back({*mask_});
        field = detail::any_sweep(step, {Expr(border_)}, fields, {axis, from > 0}, {})[0];
      }
    }
    return field;
  }

  Taps taps_;
  Extreme extreme_;
  std::optional<AnyField> mask_;
  bool border_;
};

/// Gives bools.
AnyField spread(const AnyField& input, const BinaryOptions& options, Extreme extreme) {
  const AnyField field = truth_of(input);
  require_real(options.output, "the output");
  const Taps taps = true_taps(input, options);
  std::optional<AnyField> mask;
  if (options.mask) {
    if (options.mask->rank() != input.rank())
      refuse(Refusal::runtime, "the mask has {} axes, not {}", options.mask->rank(), input.rank());
    mask = options.mask->astype(DType::boolean);
  }
  return Spread(extreme == Extreme::least ? taps : reflected(taps), extreme, mask,
                options.border_value)
      .repeated(field, options.iterations);
}

}  // namespace

AnyField binary_erosion(const AnyField& input, const BinaryOptions& options) {
  return spread(input, options, Extreme::least).astype(options.output);
}

AnyField binary_dilation(const AnyField& input, const BinaryOptions& options) {
  return spread(input, options, Extreme::greatest).astype(options.output);
}

AnyField binary_opening(const AnyField& input, const BinaryOptions& options) {
  return binary_dilation(spread(input, options, Extreme::least), options);
}

AnyField binary_closing(const AnyField& input, const BinaryOptions& options) {
  return binary_erosion(spread(input, options, Extreme::greatest), options);
}

AnyField binary_propagation(const AnyField& input, BinaryOptions options) {
  options.iterations = 0;
  return binary_dilation(input, options);
}

AnyField binary_fill_holes(const AnyField& input, BinaryOptions options) {
  options.iterations = 0;
  options.mask = !input;
  options.border_value = true;
  const AnyField outside = spread(*options.mask & false, options, Extreme::greatest);
  return (!outside).astype(options.output);
}

AnyField binary_hit_or_miss(const AnyField& input, const BinaryOptions& options,
                            const std::optional<Array>& misses,
                            const std::optional<PerAxis<int>>& origin_of_misses) {
  BinaryOptions second = options;
  second.structure = misses ? *misses : structure_of(input, options);
  second.origin = origin_of_misses.value_or(options.origin);
  if (!misses) {
    for (double& value : second.structure->values) value = value == 0 ? 1 : 0;
  }
  const AnyField field = truth_of(input);
  require_real(options.output, "the output");
  const AnyField hit = Spread(true_taps(input, options), Extreme::least, {}, false).once(field);
  const AnyField met = Spread(true_taps(input, second), Extreme::greatest, {}, false).once(field);
  return (hit & !met).astype(options.output);
}

}  // namespace headrace::filters
