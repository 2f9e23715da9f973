#include "filters/rules.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace headrace::filters {

Mode mode_named(std::string_view name) {
  constexpr std::array<std::string_view, 7> kNames{"reflect", "constant",      "nearest",  "mirror",
                                                   "wrap",    "grid-constant", "grid-wrap"};
  if (name == "grid-mirror") return Mode::reflect;
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    refuse(Refusal::runtime,
           "boundary mode '{}' is not supported; there are reflect, constant, nearest, mirror, "
           "wrap, grid-mirror, grid-constant and grid-wrap",
           name);
  }
  return static_cast<Mode>(found - kNames.begin());
}

void require_one_per_axis(std::size_t entries, std::size_t axes, std::string_view name) {
  if (entries != axes)
    refuse(Refusal::runtime, "{} has {} entries, but there are {} axes", name, entries, axes);
}

int axis_of(const AnyField& input, int axis) {
  const int rank = input.rank();
  if (axis < -rank || axis >= rank)
    refuse(Refusal::axis, "axis {} is out of range for an input with {} axes", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

std::vector<int> axes_of(const AnyField& input, const Axes& axes) {
  std::vector<int> checked(axes ? 0 : input.rank());
  std::iota(checked.begin(), checked.end(), 0);
  for (const int given : axes.value_or(std::vector<int>())) {
    const int axis = axis_of(input, given);
    if (std::ranges::count(checked, axis) > 0)
      refuse(Refusal::value, "axes must be unique, but {} is named twice", axis);
    checked.push_back(axis);
  }
  return checked;
}

void require_real(DType dtype, std::string_view name) {
  if (detail::is_complex(dtype))
    refuse(Refusal::type, "{} is {}; a complex type is not supported", name, name_of(dtype));
}

Edge edge_of(Mode mode) {
  constexpr std::array kEdges{Edge::reflect, Edge::constant, Edge::clamp, Edge::mirror,
                              Edge::wrap,    Edge::constant, Edge::wrap};
  return kEdges.at(static_cast<std::size_t>(mode));
}

Expr converted(const Expr& value, DType dtype) {
  if (!detail::is_float(value.dtype()) || detail::is_inexact(dtype)) return value.astype(dtype);
  if (dtype == DType::boolean) return value.astype(DType::int32).astype(dtype);
  if (detail::bytes_of(dtype) <= 2) return value.astype(DType::int32).astype(dtype);
  if (dtype != DType::uint64) return value.astype(DType::int64).astype(dtype);
  const std::array sign{value, Expr(0)};
  const std::array choice{detail::apply(detail::Ufunc::less, sign),
                          value.astype(DType::int64).astype(dtype), value.astype(dtype)};
  return detail::apply(detail::Ufunc::where, choice);
}

AnyField converted(const AnyField& field, DType dtype) {
  const auto formula = [&](auto elements) { return std::vector{converted(elements[0], dtype)}; };
  return dtype == field.dtype() ? field : stencil(formula, {{field}}, "astype")[0];
}

}  // namespace headrace::filters
