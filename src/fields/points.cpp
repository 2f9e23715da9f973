// Sources and receivers. A real point becomes the corners of its cell, each with a weight.
#include "fields/points.hpp"

#include <headrace/stencil.hpp>

#include "fields/formula_stage.hpp"
#include "formula/trace.hpp"
#include "graph/fail.hpp"
#include "graph/sizes.hpp"

namespace headrace {
namespace fields {
namespace {

using Elements = std::span<const Neighbours>;
using Maps = std::vector<detail::MapSpec>;

/// A stage of this shape. Each source is gathered from, or is read through its maps.
AnyField shaped(graph::Builder& builder, const std::string& name, const std::vector<Size>& shape,
                const std::vector<std::pair<AnyField, Maps>>& sources,
                const std::function<Expr(Elements)>& formula) {
  formula::Trace trace({});
  std::vector<Argument> arguments;
  for (const auto& [field, maps] : sources) {
    builder.visible_field(internals(field), name);
    trace.add({field.dtype(), field.rank()});
    arguments.push_back(
        {.field = field, .edges = std::vector(field.rank(), Edge::clamp), .maps = maps});
  }
  return add_shaped_stage(builder, trace.finish(std::array{formula(trace.arguments())}), arguments,
                          shape, name);
}

/// Has each run refuse two sizes that `agree` finds at odds. `message` takes them in this order.
void require_sizes(graph::Builder& builder, const Size& first, const Size& second,
                   bool (*agree)(std::int64_t, std::int64_t), const std::string& message) {
  const std::string place = builder.origin().empty() ? "" : builder.origin() + ": ";
  builder.add_derivation({.compute = [=](const graph::Sizes& sizes, auto, auto) {
    const auto a = graph::evaluate(*internals(first), sizes.extents, sizes.integers).value_or(0);
    const auto b = graph::evaluate(*internals(second), sizes.extents, sizes.integers).value_or(0);
    if (!agree(a, b)) fail("{}{}", place, fmt::format(fmt::runtime(message), a, b));
  }});
}

/// The elements about each point, made outside the loops that the points do not depend on.
struct Corners {
  Corners(graph::Builder& builder, const AnyField& field, const AnyField& points,
          const std::string& user)
      : is_real(detail::is_float(points.dtype())),
        each(is_real ? 1 << field.rank() : 1),
        indices(points) {
    const int rank = field.rank();
    builder.visible_field(internals(field), user);
    if (rank == 0) fail("{}: the field has no axes, and so no points", user);
    if (points.rank() != 2 && (points.rank() != 1 || rank != 1)) {
      fail("{}: the points have {} axes, but need 2: a row for each, with its {} coordinates", user,
           points.rank(), rank);
    }
    if (points.dtype() == DType::boolean || detail::is_complex(points.dtype()))
      fail("{}: the points are {}, not integers or floats", user, name_of(points.dtype()));

    const auto outside_loops = [&](const std::string& name, const std::vector<Size>& shape,
                                   const std::function<Expr(const Neighbours&)>& formula) {
      const AnyField made = shaped(builder, user + name, shape, {{points, {}}},
                                   [&](Elements given) { return formula(given[0]); });
      builder.hoist_last_stage();
      return made;
    };
    const auto coordinate = [&](const Neighbours& list, const Expr& axis) {
      const std::array<Expr, 2> place{floor_divide(index(0), each), axis};
      return list.at(std::span(place).first(list.rank()))
          .astype(is_real ? DType::float64 : DType::int64);
    };
    const auto is_upper = [&](const Expr& axis) {
      return (index(0) >> (rank - 1 - axis) & 1) == 1;
    };
    const Size count = points.extent(0) * each;
    indices = outside_loops(".corners", {count, rank}, [&](const Neighbours& list) -> Expr {
      Expr place = coordinate(list, index(1));
      if (!is_real) return place;
      Expr last = field.extent(0) - 1;
      for (int axis = 1; axis < rank; ++axis)
        last = where(index(1) == axis, Expr(field.extent(axis) - 1), last);
      const Expr corner = place.astype(DType::int64) + is_upper(index(1)).astype(DType::int64);
      return where(place >= 0 && place <= last, minimum(corner, last), -1);
    });
    builder.name_after(internals(indices), internals(points));
    if (points.rank() == 2) {
      require_sizes(
          builder, points.extent(1), rank, [](auto a, auto b) { return a == b; },
          user + ": each point has {} coordinates, but the field has {} axes");
    }
    if (!is_real) return;
    const bool is_wide = !detail::is_inexact(field.dtype()) || field.dtype() == DType::float64 ||
                         field.dtype() == DType::complex128;
    weights = outside_loops(".weights", {count}, [&](const Neighbours& list) {
      Expr weight = 1.0;
      for (int axis = 0; axis < rank; ++axis) {
        const Expr fraction = coordinate(list, axis) - floor(coordinate(list, axis));
        weight = weight * where(is_upper(axis), fraction, 1 - fraction);
      }
      return weight.astype(is_wide ? DType::float64 : DType::float32);
    });
  }

  bool is_real;
  /// For each point.
  int each;
  AnyField indices;
  std::optional<AnyField> weights;
};

/// A corner with no weight has no part, even if its value is not finite.
Expr weighted(const Expr& weight, const Expr& value) {
  return where(weight == 0, 0, weight * value);
}

AnyField interpolated(graph::Builder& builder, const AnyField& trace, const AnyField& weights,
                      int corners) {
  const detail::MapSpec by_point = internals(shrink(corners));
  return shaped(
      builder, "record.interpolated", {trace.extent(0), trace.extent(1) / corners},
      {{trace, {internals(Map()), by_point}}, {weights, {internals(broadcast), by_point}}},
      [&](Elements given) {
        Expr sum = 0;
        for (int corner = 0; corner < corners; ++corner)
          sum = sum + weighted(given[1](corner), given[0](0, corner));
        return detail::is_inexact(trace.dtype()) ? sum.astype(trace.dtype()) : sum;
      });
}

/// The field and the indices, if a scalar is no more than one of its elements.
std::optional<std::pair<AnyField, std::vector<Size>>> element_picked(const graph::Graph& graph,
                                                                     detail::Handle scalar) {
  const graph::StageId id = graph.fields[scalar.index].stage;
  if (id == graph::kNone) return std::nullopt;
  const graph::Stage& stage = graph.stages[id];
  if (!stage.is_map() || !stage.formula || stage.formula->graph.size() != 1 ||
      stage.formula->graph[0].opcode != formula::Opcode::tap || !stage.reads[0].pointwise())
    return std::nullopt;
  scalar.index = stage.reads[0].source;
  const AnyField field(scalar);
  if (field.rank() == 0) return std::nullopt;
  std::vector<Size> indices;
  for (int axis = graph::first_axis(field.rank()); axis < graph::kAxes; ++axis) {
    const graph::AxisMap map = stage.reads[0].map_of(axis);
    indices.push_back(map.variable == graph::kNone ? Size(map.constant.offset)
                                                   : Size(graph.maps[map.variable].offset));
  }
  return std::pair(field, indices);
}

}  // namespace

Observations::Series Observations::recorded(const AnyField& field, const AnyField& points) {
  const Corners corners(builder_, field, points, "record");
  const AnyField trace(
      builder_.add_record(internals(field), internals(corners.indices), {}, corners.each));
  return {trace, Series::Form::points, corners.weights, corners.each};
}

// As a record it stays in the body, so a probe leaves steps fused, and a reduction joins the stage
// that it reads.
Observations::Series Observations::scalar(const AnyField& field) {
  builder_.visible_field(internals(field), "observe");
  const auto picked = element_picked(builder_.unfinished(), internals(field));
  const std::vector<Size> indices = picked ? picked->second : std::vector<Size>{0};
  const AnyField point = shaped(builder_, "probe", {1, std::ssize(indices)}, {}, [&](Elements) {
    Expr place = 0;
    for (int axis = 0; axis < std::ssize(indices); ++axis)
      place = where(index(1) == axis, Expr(indices[axis]), place);
    return place.astype(DType::int64);
  });
  builder_.hoist_last_stage();
  return {recorded(picked ? picked->first : field[{NewAxis{}}], point).raw,
          Series::Form::one_point};
}

Observations::Series Observations::snapshots(const AnyField& field, const Size& every) {
  std::optional<detail::Handle> blank;
  if (builder_.is_in_period()) {
    blank = internals(shaped(builder_, "snapshot.blank", field.extents(), {},
                             [&](Elements) { return Expr(0).astype(field.dtype()); }));
    builder_.hoist_last_stage();
  }
  return {AnyField(builder_.add_snapshot(internals(field), every, blank))};
}

void Observations::add(const std::vector<Observation>& observations) {
  for (const auto& [field, points, every] : observations) {
    if (!points && !every && field.rank() > 0) {
      fail(
          "observe gives a field with {} axes; for some of it use record(field, points), and for "
          "all, snapshot(field, every)",
          field.rank());
    }
    series_.push_back(points  ? recorded(field, *points)
                      : every ? snapshots(field, *every)
                              : scalar(field));
  }
}

AnyFields Observations::finish(const std::optional<AnyField>& taken) const {
  const auto as_far_as_taken = [](Elements given) {
    return std::vector{
        Expr(where(index(0) < given[1], given[0], Expr(0).astype(given[0].dtype())))};
  };
  AnyFields finished;
  for (const Series& series : series_) {
    AnyField field = series.raw;
    if (series.weights) field = interpolated(builder_, field, *series.weights, series.corners);
    if (series.form == Series::Form::one_point) field = field[{Range{}, Size(0)}];
    if (taken && series.form != Series::Form::snapshots)
      field = stencil(as_far_as_taken, {{field}, {*taken}}, "observed")[0];
    finished.push_back(field);
  }
  return finished;
}

}  // namespace fields

AnyField inject(const AnyField& field, const AnyField& points, const AnyField& values) {
  graph::Builder& builder = graph::Builder::of(internals(field), "inject");
  const DType type = field.dtype();
  if (values.rank() > 2) fail("inject: the values have {} axes; the most is 2", values.rank());
  if (values.rank() == 2) {
    builder.loop_steps("inject, with a row of values for each step,");
    return inject(field, points, values[step()]);
  }
  const bool needs_fractions =
      detail::is_inexact(values.dtype()) || detail::is_float(points.dtype());
  if (type == DType::boolean || (needs_fractions && !detail::is_inexact(type)) ||
      (detail::is_complex(values.dtype()) && !detail::is_complex(type))) {
    fail("inject: a field of {} cannot hold values of {} at points of {}; convert it by astype",
         name_of(type), name_of(values.dtype()), name_of(points.dtype()));
  }
  const fields::Corners corners(builder, field, points, "inject");
  std::vector<std::pair<AnyField, fields::Maps>> sources{
      {values, fields::Maps(values.rank(), internals(enlarge(corners.each)))}};
  if (corners.weights) sources.push_back({*corners.weights, {}});
  const AnyField amounts = fields::shaped(
      builder, "inject.amounts", {points.extent(0) * corners.each}, sources,
      [&](fields::Elements given) {
        return (corners.weights ? fields::weighted(given[1], given[0]) : Expr(given[0]))
            .astype(type);
      });
  if (values.rank() == 1) {
    fields::require_sizes(
        builder, values.extent(0), points.extent(0),
        [](auto a, auto b) { return a == b || a == 1; },
        "inject: there are {} values for {} points");
  }
  return AnyField(builder.add_inject(fields::operator_named("Sum", type), internals(field),
                                     internals(corners.indices), internals(amounts), corners.each));
}

Observation record(const AnyField& field, const AnyField& points) {
  Observation observation(field);
  observation.points = points;
  return observation;
}

Observation snapshot(const AnyField& field, const Size& every) {
  Observation observation(field);
  observation.every = every;
  return observation;
}

AnyField AnyField::operator[](detail::StepRead step) const {
  graph::Builder& builder = graph::Builder::of(handle_, "a subscript");
  const Size steps = builder.loop_steps("a subscript of step()");
  if (rank_ == 0) fail("too many indices for a field with 0 axes");
  std::vector<Size> shape;
  std::vector<Expr> place{step};
  for (int axis = 1; axis < rank_; ++axis) {
    shape.push_back(extent(axis));
    place.push_back(index(axis - 1));
  }
  const AnyField slice = fields::shaped(builder, "slice", shape, {{*this, {}}},
                                        [&](fields::Elements given) { return given[0].at(place); });
  fields::require_sizes(
      builder, extent(0), steps, [](auto a, auto b) { return a >= b; },
      "a field that step() indexes has {} slices, but the loop may take {} steps");
  return slice;
}

}  // namespace headrace
