// Splines, and the geometric transforms that sample them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include <headrace/filters/arguments.hpp>

namespace headrace::filters {

struct Interpolation {
  /// The result's type, instead of the input's. Integers are rounded, and saturate.
  std::optional<DType> output{};
  /// Of the spline, from 0 to 5.
  int order = 3;
  Mode mode = Mode::constant;
  Expr cval = 0;
  /// Otherwise the input holds the spline's coefficients, as from `spline_filter`.
  bool prefilter = true;
};

/// Each is a constant, a `Param` or a field without axes.
using Reals = std::vector<detail::Operand>;

struct Matrix {
  /// Rows and columns, or the length of a diagonal.
  std::vector<int> shape;
  /// In C order.
  Reals values;
};

AnyField spline_filter1d(const AnyField& input, int order = 3, int axis = -1,
                         DType output = DType::float64, Mode mode = Mode::mirror);
AnyField spline_filter(const AnyField& input, int order = 3, DType output = DType::float64,
                       Mode mode = Mode::mirror);

/// `coordinates` has a field for each axis of `input`. They are broadcast against each other.
AnyField map_coordinates(const AnyField& input, const AnyFields& coordinates,
                         const Interpolation& how = {});

/// Element o of the result is the input at `matrix * o + offset`. A matrix with one column more
/// than `input` has axes holds the offset there; a further row must be 0, ..., 0, 1.
AnyField affine_transform(const AnyField& input, const Matrix& matrix,
                          const PerAxis<detail::Operand>& offset = {Expr(0)},
                          const std::optional<std::vector<Size>>& output_shape = {},
                          const Interpolation& how = {});

AnyField shift(const AnyField& input, const PerAxis<detail::Operand>& shift,
               const Interpolation& how = {});

/// To these extents. An axis without one keeps its own.
AnyField zoom(const AnyField& input, const std::vector<std::optional<Size>>& extents,
              const Interpolation& how = {}, bool grid_mode = false);
/// The extent that SciPy's `zoom` gives for a factor.
std::int64_t zoomed_extent(std::int64_t extent, double factor);

/// By degrees, about the centre. `extents` are the result's along the two axes, the lower first;
/// without them it has the input's shape.
AnyField rotate(const AnyField& input, const Expr& angle, std::array<int, 2> axes = {1, 0},
                const std::optional<std::array<Size, 2>>& extents = {},
                const Interpolation& how = {});
/// The extents that hold all of a rotated plane, as with SciPy's `reshape`.
std::array<std::int64_t, 2> rotated_extents(std::array<std::int64_t, 2> extents, double angle);

}  // namespace headrace::filters
