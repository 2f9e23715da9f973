// Coordinates are rounded step by step as SciPy's are, so that an element on the border, or half
// way between two others, falls on the same side.
#include <algorithm>
#include <cmath>
#include <numbers>

#include <headrace/filters/interpolation.hpp>
#include <headrace/shapes.hpp>
#include <headrace/ufuncs.hpp>
#include <headrace/variable.hpp>

#include "filters/resampling.hpp"
#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

constexpr double kLongestResultAxis = 0x1p62;

/// The sum with 0 keeps a compiler from fusing it with a later one.
Expr rounded_product(const Expr& a, const Expr& b) { return a * b + 0.0; }

void require_resamplable(const AnyField& input, std::size_t result_rank, const Interpolation& how) {
  require_order(how.order, 0);
  if (input.rank() == 0 || result_rank == 0)
    refuse(Refusal::runtime, "the input and the output must have at least one axis");
}

void require_single_numbers(const Reals& numbers, std::string_view name) {
  for (const detail::Operand& number : numbers) {
    if (const auto* field = std::get_if<AnyField>(&number); field != nullptr && field->rank() > 0)
      refuse(Refusal::runtime, "an entry of {} is a field with axes, not a number", name);
  }
}

/// The cosine and the sine of degrees, exact at right angles. For doubles and for `Expr`.
template <class Real>
std::array<Real, 2> cosine_and_sine(const Real& angle) {
  using std::abs, std::cos, std::floor, std::fmod, std::sin;
  const Real turned = fmod(angle, 360.0);
  const Real quarters = floor(turned / 90 + 0.5);
  const Real rest = (turned - 90 * quarters) * (std::numbers::pi / 180);
  const auto wave = [](const Real& at) -> Real { return abs(at - 4 * floor(at / 4) - 2) - 1; };
  const Real along = wave(quarters);
  const Real across = wave(quarters - 1);
  return {along * cos(rest) - across * sin(rest), across * cos(rest) + along * sin(rest)};
}

/// A run fails unless `row` is that of a homogeneous matrix.
AnyField with_unit_row(const AnyField& input, const detail::Operand& entry,
                       std::span<const detail::Operand> row) {
  const auto field_of = [&](const detail::Operand& number) {
    const auto* field = std::get_if<AnyField>(&number);
    return field != nullptr ? field->astype(DType::float64)
                            : full(input, {}, std::get<Expr>(number).astype(DType::float64));
  };
  AnyField holds = field_of(row.back()) == 1;
  for (const detail::Operand& number : row.first(row.size() - 1))
    holds = holds & (field_of(number) == 0);
  return require(field_of(entry), holds,
                 "the last row of a homogeneous matrix is not 0, ..., 0, 1");
}

/// `row` has an entry for each of `axes`.
Expr affine_coordinate(Expr offset, std::span<const Expr> row, std::span<const int> axes) {
  for (std::size_t column = 0; column < row.size(); ++column)
    offset = offset + rounded_product(real_index(axes[column]), row[column]);
  return offset;
}

}  // namespace

AnyField spline_filter1d(const AnyField& input, int order, int axis, DType output, Mode mode) {
  require_order(order, 0);
  output = result_type(input, output);
  if (order < 2) return converted(input, output);
  return prefiltered(input, axis_of(input, axis), order, mode, output);
}

AnyField spline_filter(const AnyField& input, int order, DType output, Mode mode) {
  require_order(order, 2);
  AnyField coefficients = input;
  for (int axis = 0; axis < input.rank(); ++axis)
    coefficients = spline_filter1d(coefficients, order, axis, output, mode);
  return converted(coefficients, result_type(input, output));
}

AnyField map_coordinates(const AnyField& input, const AnyFields& coordinates,
                         const Interpolation& how) {
  int rank = 0;
  for (const AnyField& field : coordinates) rank = std::max(rank, field.rank());
  require_resamplable(input, rank, how);
  require_one_per_axis(coordinates.size(), input.rank(), "coordinates");
  return resampled(
      input,
      {.name = "map_coordinates",
       .shape = {},
       .axes = axes_of(input, {}),
       .operands = Reals(coordinates.begin(), coordinates.end()),
       .coordinate = [](int axis, std::span<const Expr> given) { return given[axis]; }},
      how);
}

AnyField affine_transform(const AnyField& input, const Matrix& matrix,
                          const PerAxis<detail::Operand>& offset,
                          const std::optional<std::vector<Size>>& output_shape,
                          const Interpolation& how) {
  const std::vector<Size> shape = output_shape.value_or(input.extents());
  require_resamplable(input, shape.size(), how);
  const bool is_diagonal = matrix.shape.size() == 1;
  if (!is_diagonal && matrix.shape.size() != 2)
    refuse(Refusal::runtime, "the matrix has {} axes, not 1 or 2", matrix.shape.size());
  const int rank = input.rank();
  const int rows = matrix.shape[0];
  const int pitch = is_diagonal ? 1 : matrix.shape[1];
  if (std::ssize(matrix.values) != std::int64_t{rows} * pitch)
    refuse(Refusal::value, "the matrix has {} values, not {}", matrix.values.size(), rows * pitch);
  const bool holds_offset = !is_diagonal && pitch == rank + 1 && (rows == rank || rows == rank + 1);
  const int columns = is_diagonal || holds_offset ? rank : pitch;
  if (!holds_offset && rows != rank)
    refuse(Refusal::runtime, "the matrix has {} rows, but the input has {} axes", rows, rank);
  if (columns != std::ssize(shape)) {
    refuse(Refusal::runtime, "the matrix has {} columns, but the output has {} axes", columns,
           shape.size());
  }

  Reals operands(matrix.values.begin(), matrix.values.begin() + rank * pitch);
  if (!holds_offset) std::ranges::copy(offset.expanded(rank, "offset"), back_inserter(operands));
  require_single_numbers(operands, "the matrix or the offset");
  if (rows > rank) {
    require_single_numbers(matrix.values, "the matrix");
    operands[0] = with_unit_row(input, operands[0], std::span(matrix.values).last(pitch));
  }
  const auto coordinate = [&](int axis, std::span<const Expr> given) {
    const Expr& moved = given[holds_offset ? axis * pitch + rank : rank * pitch + axis];
    if (!is_diagonal)
      return affine_coordinate(moved, given.subspan(axis * pitch, columns), std::array{0, 1, 2, 3});
    const Expr& scale = given[axis];
    return where(scale == 0, moved, rounded_product(real_index(axis) + moved / scale, scale));
  };
  return resampled(
      input, {"affine_transform", shape, axes_of(input, {}), is_diagonal, operands, coordinate},
      how);
}

AnyField shift(const AnyField& input, const PerAxis<detail::Operand>& shift,
               const Interpolation& how) {
  require_resamplable(input, input.rank(), how);
  const Reals operands = shift.expanded(input.rank(), "shift");
  require_single_numbers(operands, "shift");
  const auto coordinate = [](int axis, std::span<const Expr> given) {
    return real_index(axis) - given[axis];
  };
  return resampled(input,
                   {"shift", input.extents(), axes_of(input, {}), true, operands, coordinate}, how);
}

AnyField zoom(const AnyField& input, const std::vector<std::optional<Size>>& extents,
              const Interpolation& how, bool grid_mode) {
  require_resamplable(input, input.rank(), how);
  require_one_per_axis(extents.size(), input.rank(), "zoom");
  std::vector<Size> shape;
  std::vector<int> axes;
  for (int axis = 0; axis < input.rank(); ++axis) {
    shape.push_back(extents[axis].value_or(input.extent(axis)));
    // Without the prefilter, a spline smooths even at its own elements.
    if (extents[axis] || (!how.prefilter && how.order > 1)) axes.push_back(axis);
  }
  if (axes.empty() && how.prefilter) return converted(input, result_type(input, how.output));
  const auto coordinate = [&](int axis, std::span<const Expr> /*operands*/) {
    const int less = grid_mode ? 0 : 1;
    const Expr steps = variable(shape[axis] - less).astype(DType::float64);
    const Expr scale = where(steps == 0, 1, Expr(input.extent(axis) - less) / steps);
    return grid_mode ? rounded_product(real_index(axis) + 0.5, scale) - 0.5
                     : rounded_product(real_index(axis), scale);
  };
  return resampled(input, {"zoom", shape, axes, true, {}, coordinate}, how);
}

std::int64_t zoomed_extent(std::int64_t extent, double factor) {
  const double zoomed = std::nearbyint(static_cast<double>(extent) * factor);
  if (std::isnan(zoomed) || zoomed < 0 || zoomed >= kLongestResultAxis)
    refuse(Refusal::value, "an axis of {} elements cannot be zoomed by {}", extent, factor);
  return static_cast<std::int64_t>(zoomed);
}

AnyField rotate(const AnyField& input, const Expr& angle, std::array<int, 2> axes,
                const std::optional<std::array<Size, 2>>& extents, const Interpolation& how) {
  const int rank = input.rank();
  if (rank < 2) refuse(Refusal::value, "rotate needs an input with 2 axes or more, not {}", rank);
  std::vector<int> plane = axes_of(input, std::vector{axes[0], axes[1]});
  std::ranges::sort(plane);
  require_order(how.order, 0);
  std::vector<Size> shape = input.extents();
  for (int side = 0; side < 2 && extents; ++side) shape[plane[side]] = (*extents)[side];
  const auto coordinate = [&](int axis, std::span<const Expr> given) {
    const auto [cosine, sine] = cosine_and_sine(given[0]);
    const std::array row = axis == plane[0] ? std::array{cosine, sine} : std::array{-sine, cosine};
    const auto centre = [](const Size& extent) { return variable(extent - 1) / 2.0; };
    const Expr moved = row[0] * centre(shape[plane[0]]) + row[1] * centre(shape[plane[1]]);
    return affine_coordinate(centre(input.extent(axis)) - moved, row, plane);
  };
  return resampled(input, {"rotate", shape, plane, false, {angle}, coordinate}, how);
}

std::array<std::int64_t, 2> rotated_extents(std::array<std::int64_t, 2> extents, double angle) {
  if (!std::isfinite(angle)) refuse(Refusal::value, "the angle is {}", angle);
  const auto [cosine, sine] = cosine_and_sine(angle);
  const auto span = [&](double first, double second) {
    return std::lround(std::abs(first) * static_cast<double>(extents[0]) +
                       std::abs(second) * static_cast<double>(extents[1]));
  };
  return {span(cosine, sine), span(sine, cosine)};
}

}  // namespace headrace::filters
