#include "filters/resampling.hpp"

#include <algorithm>

#include <headrace/shapes.hpp>
#include <headrace/spline.hpp>
#include <headrace/ufuncs.hpp>
#include <headrace/variable.hpp>

#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

/// Indices, and twice an extent, are int32.
constexpr std::int64_t kLongestResampledAxis = 1'000'000'000;
/// The elements that SciPy adds at each end, in the modes that no prefilter suits.
constexpr int kSplinePadding = 12;

Expr int_index(int axis) { return index(axis).astype(DType::int32); }

DType spline_type(DType input, DType output) {
  const DType part =
      promote_types(promote_types(detail::part_of(input), detail::part_of(output)), DType::float32);
  return detail::is_complex(input) ? promote_types(part, DType::complex64) : part;
}

Expr rounded_to(const Expr& value, DType type) {
  if (value.dtype() == type || detail::is_inexact(type)) return value.astype(type);
  // SciPy cuts towards zero, but weights that add up to just under 1 must leave no holes.
  if (type == DType::boolean) return abs(value.astype(DType::float32)) > 0.9999;
  const Expr real = value.astype(promote_types(value.dtype(), DType::float32));
  return (real + (detail::is_unsigned(type) ? Expr(0.5) : copysign(0.5, real))).astype(type);
}

/// Of a double that is not negative.
Expr rounded_down(const Expr& value, DType type) {
  const Expr nearest = value.astype(type);
  return where(nearest > value, nextafter(nearest, 0), nearest);
}

/// The coefficients that one coordinate takes along its axis.
class AxisTaps {
 public:
  explicit AxisTaps(const Expr& own_index) : indices{own_index} {}

  AxisTaps(Expr coordinate, const Size& extent, const Interpolation& how, DType type)
      : length_(Expr(extent).astype(DType::float64)) {
    const Expr last = length_ - 1;
    // A float32 splits exactly into a cell and a rest, and a vector holds twice as many.
    const bool stays_narrow = coordinate.dtype() == DType::float32 && how.order % 2 == 1 &&
                              how.mode != Mode::wrap && detail::part_of(type) == DType::float32;
    if (!stays_narrow) coordinate = coordinate.astype(DType::float64);
    if (how.mode == Mode::nearest || how.mode == Mode::grid_constant) {
      // Further out nothing changes.
      const Expr middle = (last / 2).astype(coordinate.dtype());
      const Expr reach = length_.astype(coordinate.dtype()) + (how.order + 1);
      const Expr offset = coordinate - middle;
      coordinate = where(abs(offset) > reach, middle + copysign(reach, offset), coordinate);
    } else {
      has_outside_ = true;
      is_inside = how.mode == Mode::constant
                      ? (coordinate >= 0) & (coordinate <= rounded_down(last, coordinate.dtype()))
                      : !isnan(coordinate);
    }
    if (how.mode == Mode::wrap) {
      // The first and the last element coincide, and a whole period before them counts as the last.
      const Expr period = maximum(last, 1);
      const Expr rest = coordinate - period * trunc(coordinate / period);
      coordinate = where(coordinate < 0, rest + period, where(coordinate > last, rest, coordinate));
    }

    const Expr centred = how.order % 2 == 0 ? coordinate + 0.5 : coordinate;
    Expr cell = floor(centred);
    if (how.order > 0) {
      weights = spline_weights((centred - cell).astype(detail::part_of(type)), how.order);
    } else if (how.mode == Mode::mirror || how.mode == Mode::reflect) {
      // Of two equally near elements SciPy takes the later, once it has turned the coordinate back.
      const Expr period = period_of(how.mode);
      const Expr phase = coordinate - period * floor(coordinate / period);
      const Expr is_turned = how.mode == Mode::reflect
                                 ? phase >= length_
                                 : phase >= length_ || (coordinate < 0 && phase > last);
      cell = where(is_turned, ceil(coordinate - 0.5), cell);
    }
    add_indices(how.order < 2 ? cell : cell.astype(DType::float64) - how.order / 2, how);
  }

  /// Those that depend on the coordinate.
  void for_each_part(const std::function<void(Expr&)>& visit) {
    for (auto* list : {&indices, &weights, &are_inside}) std::ranges::for_each(*list, visit);
    if (has_outside_) visit(is_inside);
  }

  /// They may lie beyond the axis, where a read clamps them.
  std::vector<Expr> indices;
  /// None for a single tap.
  std::vector<Expr> weights;
  /// Otherwise the result is `cval`.
  Expr is_inside = true;
  /// With `grid_constant`, by tap. Otherwise that tap is `cval`.
  std::vector<Expr> are_inside;

 private:
  Expr period_of(Mode mode) const {
    if (mode == Mode::grid_wrap) return maximum(length_, 1);
    return maximum(2 * length_ - (mode == Mode::reflect ? 0 : 2), 1);
  }

  void add_indices(const Expr& first, const Interpolation& how) {
    const bool stays_within =
        how.order < 2 && (how.mode == Mode::constant || how.mode == Mode::wrap);
    if (stays_within || how.mode == Mode::nearest || how.mode == Mode::grid_constant) {
      for (int tap = 0; tap <= how.order; ++tap) {
        const Expr& index = indices.emplace_back(first.astype(DType::int32) + tap);
        if (how.mode == Mode::grid_constant)
          are_inside.push_back(index.astype(DType::uint32) < length_.astype(DType::uint32));
      }
      return;
    }
    // One remainder serves all the taps, and needs no division.
    const Expr real_period = period_of(how.mode);
    const Expr period = real_period.astype(DType::int32);
    const Expr turn = how.mode == Mode::reflect ? period - 1 : period;
    Expr phase =
        (first - real_period * floor((first + 0.5) * (1 / real_period))).astype(DType::int32);
    for (int tap = 0; tap <= how.order; ++tap) {
      indices.push_back(how.mode == Mode::grid_wrap ? phase : minimum(phase, turn - phase));
      phase = where(phase + 1 == period, 0, phase + 1);
    }
  }

  Expr length_ = 0;
  bool has_outside_ = false;
};

class Resampling {
 public:
  Resampling(const AnyField& input, const Mapping& mapping, const Interpolation& how)
      : mapping_(mapping),
        how_(how),
        output_(result_type(input, how.output)),
        type_(spline_type(input.dtype(), output_)),
        cval_(variable(how.cval.astype(promote_types(how.cval.dtype(), DType::float64)))),
        values_(input),
        extents_(input.extents()) {
    for (detail::Operand& operand : mapping_.operands) {
      if (auto* number = std::get_if<Expr>(&operand))
        *number = variable(number->astype(DType::float64));
    }
  }

  AnyField result() {
    if (how_.prefilter && how_.order > 1) prefilter();
    // Up to order 1, the passes would cost more than the taps that they save.
    if (mapping_.is_separable && how_.order > 1) {
      for (; mapping_.axes.size() > taken_ + 1; ++taken_) values_ = pass(1);
    }
    return pass(mapping_.axes.size() - taken_);
  }

 private:
  void prefilter() {
    if (how_.mode == Mode::nearest || how_.mode == Mode::grid_constant) pad();
    for (const int axis : mapping_.axes)
      values_ = prefiltered(values_, axis, how_.order, how_.mode, type_);
  }

  void pad() {
    padding_ = kSplinePadding;
    const std::vector<Size> own = extents_;
    // An empty axis has no border to repeat.
    for (const int axis : mapping_.axes)
      extents_[axis] = own[axis] + min(own[axis], 1) * (2 * padding_);
    const auto formula = [&](std::span<const Neighbours> given) {
      std::vector<Expr> indices;
      Expr is_inside = true;
      for (int axis = 0; axis < values_.rank(); ++axis) {
        const Expr& at = indices.emplace_back(
            int_index(axis) - (std::ranges::count(mapping_.axes, axis) > 0 ? padding_ : 0));
        is_inside = is_inside && at >= 0 && at < Expr(own[axis]);
      }
      const Expr value = given[0].at(indices);
      if (how_.mode == Mode::nearest) return std::vector{value};
      return std::vector{where(is_inside, value.astype(type_), cval_.astype(type_))};
    };
    values_ = stencil(formula, {{values_}, {full(values_, extents_, false)}},
                      mapping_.name + ".padded")[0];
  }

  void add_operands(std::vector<Bordered<>>& fields) const {
    for (const detail::Operand& operand : mapping_.operands) {
      if (const auto* field = std::get_if<AnyField>(&operand)) fields.push_back({*field});
    }
  }

  /// `given` begins with the operands that are fields.
  AxisTaps taps_along(int axis, std::span<const Neighbours> given) const {
    const auto as_coordinate = [&](const Expr& value) {
      return mapping_.shape.empty() ? value : value.astype(DType::float64);
    };
    std::vector<Expr> operands;
    for (auto next = given.begin(); const auto& operand : mapping_.operands) {
      const auto* number = std::get_if<Expr>(&operand);
      operands.push_back(number != nullptr ? *number : as_coordinate(*next++));
    }
    const Expr coordinate = mapping_.coordinate(axis, operands);
    return {padding_ > 0 ? coordinate.astype(DType::float64) + padding_ : coordinate,
            extents_[axis], how_, type_};
  }

  /// The parts of taps that depend on one axis alone, so that their doubles are not worked out for
  /// every element.
  AnyFields tables_for(int axis, const std::vector<Size>& shape) const {
    std::vector<Size> line(shape.size(), 1);
    line[axis] = shape[axis];
    std::vector<Bordered<>> fields{{full(values_, line, false)}};
    add_operands(fields);
    const auto formula = [&](std::span<const Neighbours> given) {
      std::vector<Expr> parts;
      taps_along(axis, given.subspan(1)).for_each_part([&](Expr& part) { parts.push_back(part); });
      return parts;
    };
    return stencil(formula, fields, mapping_.name + ".taps");
  }

  /// Along the next `count` axes.
  AnyField pass(std::size_t count) const {
    const bool is_last = taken_ + count == mapping_.axes.size();
    std::vector<Size> shape = is_last ? mapping_.shape : values_.extents();
    if (!is_last) shape[mapping_.axes[taken_]] = mapping_.shape[mapping_.axes[taken_]];
    std::vector<Bordered<>> fields{{values_}};
    if (!shape.empty()) fields.push_back({full(values_, shape, false)});
    const std::size_t first_operand = fields.size();
    // Beside the tables of all axes there may be no room for them.
    if (!mapping_.is_separable || taken_ > 0) add_operands(fields);
    const std::size_t first_table = fields.size();
    for (std::size_t number = taken_; mapping_.is_separable && number < taken_ + count; ++number) {
      for (const AnyField& table : tables_for(mapping_.axes[number], shape))
        fields.push_back({table});
    }

    const auto formula = [&](std::span<const Neighbours> given) {
      auto table = given.begin() + first_table;
      std::vector<AxisTaps> taps;
      taps.reserve(values_.rank());
      for (int axis = 0; axis < values_.rank(); ++axis) taps.emplace_back(int_index(axis));
      Expr is_inside = true;
      for (std::size_t number = 0; number < taken_ + count; ++number) {
        const int axis = mapping_.axes[number];
        const bool is_tabled = mapping_.is_separable && number >= taken_;
        AxisTaps own = is_tabled ? AxisTaps(real_index(axis), extents_[axis], how_, type_)
                                 : taps_along(axis, given.subspan(first_operand));
        if (is_tabled) own.for_each_part([&](Expr& part) { part = *table++; });
        is_inside = is_inside && own.is_inside;
        if (number >= taken_) taps[axis] = own;
      }
      std::vector<Expr> indices;
      const Expr sum = sum_of(given[0], taps, indices);
      if (!is_last) return std::vector{sum};
      return std::vector{where(is_inside, rounded_to(sum, output_), rounded_to(cval_, output_))};
    };
    return stencil(formula, fields, mapping_.name)[0];
  }

  /// Over the taps of the axes that `indices` still lacks.
  Expr sum_of(const Neighbours& values, const std::vector<AxisTaps>& taps,
              std::vector<Expr>& indices) const {
    const auto typed = [&](const Expr& value) {
      return how_.order == 0 ? rounded_to(value, output_) : value.astype(type_);
    };
    if (indices.size() == taps.size()) return typed(values.at(indices));
    const AxisTaps& own = taps[indices.size()];
    std::optional<Expr> sum;
    for (std::size_t tap = 0; tap < own.indices.size(); ++tap) {
      indices.push_back(own.indices[tap]);
      Expr term = sum_of(values, taps, indices);
      indices.pop_back();
      if (!own.are_inside.empty()) term = where(own.are_inside[tap], term, typed(cval_));
      if (!own.weights.empty()) term = own.weights[tap] * term;
      sum = sum ? *sum + term : term;
    }
    return *sum;
  }

  Mapping mapping_;
  const Interpolation& how_;
  DType output_;
  DType type_;
  Expr cval_;
  /// The input, then its coefficients, and then those with `taken_` axes resampled.
  AnyField values_;
  std::size_t taken_ = 0;
  /// The coefficients'.
  std::vector<Size> extents_;
  int padding_ = 0;
};

}  // namespace

AnyField resampled(const AnyField& input, const Mapping& mapping, const Interpolation& how) {
  if (!detail::is_complex(input.dtype())) require_real(how.cval.dtype(), "cval");
  for (const detail::Operand& operand : mapping.operands)
    std::visit([](const auto& each) { require_real(each.dtype(), "a coordinate"); }, operand);
  Size longest = 0;
  for (const Size& extent : input.extents()) longest = max(longest, extent);
  for (const Size& extent : mapping.shape) longest = max(longest, extent);
  require_at_most(input, longest, kLongestResampledAxis, "the longest axis of " + mapping.name);
  return Resampling(input, mapping, how).result();
}

AnyField prefiltered(const AnyField& values, int axis, int order, Mode mode, DType output) {
  const Edge edge = mode == Mode::grid_wrap                          ? Edge::wrap
                    : mode == Mode::reflect || mode == Mode::nearest ? Edge::reflect
                                                                     : Edge::mirror;
  const DType type = spline_type(values.dtype(), output);
  const auto formula = [&](std::span<const Neighbours> given) {
    return std::vector{converted(spline_coefficient(given[0], axis, order, type), output)};
  };
  return stencil(formula, {{values, edge}}, "spline_filter")[0];
}

void require_order(int order, int lowest) {
  if (order < lowest || order > kHighestSplineOrder) {
    refuse(Refusal::runtime, "spline order {} is not supported; it may be {} to {}", order, lowest,
           kHighestSplineOrder);
  }
}

DType result_type(const AnyField& input, const std::optional<DType>& output) {
  const DType type = output.value_or(input.dtype());
  return detail::is_complex(input.dtype()) ? promote_types(type, DType::complex64) : type;
}

Expr real_index(int axis) { return int_index(axis).astype(DType::float64); }

}  // namespace headrace::filters
