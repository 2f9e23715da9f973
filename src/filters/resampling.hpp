// A spline's values at real coordinates, under SciPy's modes.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <headrace/filters/interpolation.hpp>

namespace headrace::filters {

/// Where a result's elements lie in the input.
struct Mapping {
  /// Of the stages.
  std::string name;
  /// The result's. With none, `operands` are the coordinates, and give it.
  std::vector<Size> shape;
  /// Along the input's other axes, an element keeps its index.
  std::vector<int> axes;
  /// Whether the coordinate along each axis depends only on the index along that one.
  bool is_separable = false;
  Reals operands;
  /// Along an axis, from the operands: coordinates as they are, and others as doubles.
  std::function<Expr(int axis, std::span<const Expr> operands)> coordinate;
};

AnyField resampled(const AnyField& input, const Mapping& mapping, const Interpolation& how);

/// The stage that gives a spline's coefficients along an axis, as `output`.
AnyField prefiltered(const AnyField& values, int axis, int order, Mode mode, DType output);

void require_order(int order, int lowest);
/// With a complex input, that is complex.
DType result_type(const AnyField& input, const std::optional<DType>& output);
/// The element's index, as a double.
Expr real_index(int axis);

}  // namespace headrace::filters
