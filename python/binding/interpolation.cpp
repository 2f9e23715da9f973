// The splines and geometric transforms of `headrace.ndimage`.
#include <nanobind/stl/array.h>

#include <headrace/filters/interpolation.hpp>

#include "filters.hpp"
#include "formula.hpp"
#include "text/formulas.hpp"

namespace headrace::python {
namespace {

/// From a field, or the stored formula of a number.
detail::Operand real_from(const FilterArguments& given, nb::handle real) {
  if (nb::isinstance<text::Field>(real))
    return own_field(given.pipeline(), nb::cast<text::Field>(real));
  if (!nb::isinstance<nb::bytes>(real)) {
    throw filters::ArgumentError(filters::ArgumentError::Kind::value,
                                 "there is a list in the place of a number");
  }
  return text::stored_number(given.pipeline(), string_of(nb::cast<nb::bytes>(real)));
}

filters::Reals reals_from(const FilterArguments& given, const char* name) {
  filters::Reals reals;
  for (const nb::handle each : given[name]) reals.push_back(real_from(given, each));
  return reals;
}

filters::PerAxis<detail::Operand> reals_per_axis(const FilterArguments& given, const char* name) {
  if (nb::isinstance<nb::list>(given[name])) return reals_from(given, name);
  return real_from(given, given[name]);
}

filters::Mode single_mode(const FilterArguments& given) {
  return filters::mode_named(nb::str(given["mode"]).c_str());
}

filters::Interpolation interpolation_from(const FilterArguments& given) {
  return {given.output(), given.get<int>("order"), single_mode(given),
          std::get<Expr>(real_from(given, given["cval"])), given.get<bool>("prefilter")};
}

std::optional<std::vector<Size>> sizes_from(const FilterArguments& given) {
  if (!given.has("extents")) return std::nullopt;
  std::vector<Size> sizes;
  for (const nb::handle each : given["extents"]) sizes.push_back(nb::cast<Size>(each));
  return sizes;
}

}  // namespace

void add_interpolation(Filters& table) {
  using Given = const FilterArguments&;
  table["spline_filter1d"] = [](Given given) -> AnyFields {
    return {filters::spline_filter1d(given.field(), given.get<int>("order"), given.get<int>("axis"),
                                     given.output().value_or(given.field().dtype()),
                                     single_mode(given))};
  };
  table["spline_filter"] = [](Given given) -> AnyFields {
    return {filters::spline_filter(given.field(), given.get<int>("order"),
                                   given.output().value_or(given.field().dtype()),
                                   single_mode(given))};
  };
  table["map_coordinates"] = [](Given given) -> AnyFields {
    AnyFields coordinates;
    for (const detail::Operand& each : reals_from(given, "coordinates"))
      coordinates.push_back(std::get<AnyField>(each));
    return {filters::map_coordinates(given.field(), coordinates, interpolation_from(given))};
  };
  table["affine_transform"] = [](Given given) -> AnyFields {
    return {filters::affine_transform(
        given.field(), {given.get<std::vector<int>>("matrix_shape"), reals_from(given, "matrix")},
        reals_per_axis(given, "offset"), sizes_from(given), interpolation_from(given))};
  };
  table["shift"] = [](Given given) -> AnyFields {
    return {
        filters::shift(given.field(), reals_per_axis(given, "shift"), interpolation_from(given))};
  };
  table["zoom"] = [](Given given) -> AnyFields {
    std::vector<std::optional<Size>> extents;
    for (const nb::handle each : given["extents"])
      extents.push_back(nb::cast<std::optional<Size>>(each));
    return {filters::zoom(given.field(), extents, interpolation_from(given),
                          given.get<bool>("grid_mode"))};
  };
  table["rotate"] = [](Given given) -> AnyFields {
    const auto sizes = sizes_from(given);
    return {filters::rotate(
        given.field(), std::get<Expr>(real_from(given, given["angle"])),
        given.get<std::array<int, 2>>("axes"),
        sizes ? std::optional(std::array{sizes->at(0), sizes->at(1)}) : std::nullopt,
        interpolation_from(given))};
  };
}

void bind_result_extents(nb::module_& module) {
  module.def("zoomed_extent", filters::zoomed_extent);
  module.def("rotated_extents", filters::rotated_extents);
}

}  // namespace headrace::python
