#include "fields/spline.hpp"

#include <headrace/spline.hpp>

#include "fields/formula_stage.hpp"
#include "formula/b_spline.hpp"

namespace headrace::fields {
namespace {

constexpr int kCubic = 3;

std::vector<std::byte> converted_fill(const Argument& values, DType type) {
  if (values.fill.empty()) return {};
  const DType own = values.field.dtype();
  return formula::element_from(Expr::constant(own, values.fill.data(), {own}), type, "the fill");
}

Argument padded(graph::Builder& builder, Argument values, unsigned axes, int radius,
                const std::string& name) {
  const int rank = values.field.rank();
  detail::ReadSpec read = pointwise_read(internals(values.field), rank);
  read.edges = values.edges;
  read.fill = values.fill;
  std::vector<Size> shape;
  for (int axis = 0; axis < rank; ++axis) {
    const int added = (axes >> axis & 1U) != 0 && !repeats_beyond(values.edges[axis]) ? radius : 0;
    values.padding[axis] = added;
    read.maps.push_back(internals(pad(added, added)));
    shape.push_back(values.field.extent(axis) + 2 * added);
  }
  if (values.padding != formula::Offsets{})
    values.field = add_copy_stage(builder, read, shape, name + ".padded");
  return values;
}

}  // namespace

Argument add_spline(const Argument& values, unsigned axes, const std::string& name,
                    detail::Origin origin) {
  graph::Builder& builder = graph::Builder::of(internals(values.field), "a sample");
  const DType type = promote_types(values.field.dtype(), DType::float32);
  const int rank = values.field.rank();
  const auto radius = static_cast<int>(formula::prefilter_weights(kCubic, type).size()) - 1;
  Argument spline = padded(builder, values, axes, radius, name);
  for (int axis = 0; axis < rank; ++axis) {
    if ((axes >> axis & 1U) == 0) continue;
    const formula::Trace trace({{spline.field.dtype(), rank}});
    const formula::Formula filter =
        trace.finish(std::array{spline_coefficient(trace.arguments()[0], axis, kCubic, type)});
    spline.field = add_formula_stage(builder, filter, {&spline, 1}, name + ".spline", origin)[0];
    spline.fill = converted_fill(values, type);
  }
  return spline;
}

}  // namespace headrace::fields
