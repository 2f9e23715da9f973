// The linear and rank filters, and morphology.
#include <algorithm>
#include <cmath>

#include <headrace/filters.hpp>

#include "filters.hpp"
#include "formula.hpp"

namespace headrace::python {
namespace {

/// SciPy cuts off a float, where it takes a box axis by axis.
filters::PerAxis<int> box_of(const FilterArguments& given) {
  const auto whole = [](double size) {
    return static_cast<int>(std::fmax(std::fmin(size, 2e9), 0));
  };
  if (!nb::isinstance<nb::list>(given["size"])) return whole(given.get<double>("size"));
  std::vector<int> sizes;
  std::ranges::transform(given.get<std::vector<double>>("size"), std::back_inserter(sizes), whole);
  return sizes;
}

filters::Footprint footprint_of(const FilterArguments& given) {
  filters::Footprint footprint{
      {}, given.optional_array("footprint"), given.optional_array("structure")};
  if (given.has("size") && !footprint.mask) footprint.size = box_of(given);
  return footprint;
}

/// For a filter that takes all of it at once.
filters::Footprint window_of(const FilterArguments& given) {
  if (given.has("footprint") || !given.has("size")) return {{}, given.optional_array("footprint")};
  return {given.per_axis<int>("size")};
}

filters::Gaussian gaussian_of(const FilterArguments& given) {
  filters::Gaussian gaussian{given.per_axis<double>("sigma")};
  if (given.has("order")) gaussian.order = given.per_axis<int>("order");
  if (given.has("truncate")) gaussian.truncate = given.get<double>("truncate");
  try {
    if (given.has("radius")) gaussian.radius = given.per_axis<std::optional<int>>("radius");
  } catch (const filters::ArgumentError& error) {
    throw filters::ArgumentError(filters::ArgumentError::Kind::value, error.what());
  }
  return gaussian;
}

filters::BinaryOptions binary_options_of(const FilterArguments& given) {
  return {given.optional_array("structure"),
          given.has("iterations") ? given.get<int>("iterations") : 1,
          given.optional_field("mask"),
          given.has("border_value") && given.get<double>("border_value") != 0,
          given.per_axis<int>("origin"),
          given.axes(),
          given.output().value_or(DType::boolean)};
}

/// `filter` takes the input, then what `second` finds, then the options.
void add_with(Filters& table, const char* name, auto* filter, auto second) {
  table[name] = [=](const FilterArguments& given) -> AnyFields {
    return {filter(given.field(), second(given), given.options())};
  };
}

/// The same with a further argument.
void add_with(Filters& table, const char* name, auto* filter, auto second, auto third) {
  table[name] = [=](const FilterArguments& given) -> AnyFields {
    return {filter(given.field(), second(given), third(given), given.options())};
  };
}

void add_binary(Filters& table, const char* name, auto* filter) {
  table[name] = [=](const FilterArguments& given) -> AnyFields {
    return {filter(given.field(), binary_options_of(given))};
  };
}

nb::tuple shape_and_values(const filters::Array& array) {
  return nb::make_tuple(array.shape, array.values);
}

}  // namespace

void add_window_filters(Filters& table) {
  using Given = const FilterArguments&;
  const auto weights = [](Given given) { return given.array("weights"); };
  const auto axis = [](Given given) { return given.get<int>("axis"); };
  const auto size = [](Given given) { return given.get<int>("size"); };
  const auto rank = [](Given given) { return given.get<int>("rank"); };
  const auto percentile = [](Given given) { return given.get<double>("percentile"); };

  add_with(table, "correlate", filters::correlate, weights);
  add_with(table, "convolve", filters::convolve, weights);
  add_with(table, "correlate1d", filters::correlate1d, weights, axis);
  add_with(table, "convolve1d", filters::convolve1d, weights, axis);
  add_with(table, "uniform_filter", filters::uniform_filter, box_of);
  add_with(table, "uniform_filter1d", filters::uniform_filter1d, size, axis);
  add_with(table, "sobel", filters::sobel, axis);
  add_with(table, "prewitt", filters::prewitt, axis);
  table["laplace"] = [](Given given) -> AnyFields {
    return {filters::laplace(given.field(), given.options())};
  };
  add_with(table, "gaussian_filter", filters::gaussian_filter, gaussian_of);
  add_with(table, "gaussian_filter1d", filters::gaussian_filter1d, gaussian_of, axis);
  add_with(table, "gaussian_laplace", filters::gaussian_laplace, gaussian_of);
  add_with(table, "gaussian_gradient_magnitude", filters::gaussian_gradient_magnitude, gaussian_of);

  add_with(table, "minimum_filter", filters::minimum_filter, footprint_of);
  add_with(table, "maximum_filter", filters::maximum_filter, footprint_of);
  add_with(table, "minimum_filter1d", filters::minimum_filter1d, size, axis);
  add_with(table, "maximum_filter1d", filters::maximum_filter1d, size, axis);
  add_with(table, "rank_filter", filters::rank_filter, rank, window_of);
  add_with(table, "median_filter", filters::median_filter, window_of);
  add_with(table, "percentile_filter", filters::percentile_filter, percentile, window_of);

  add_with(table, "grey_erosion", filters::grey_erosion, footprint_of);
  add_with(table, "grey_dilation", filters::grey_dilation, footprint_of);
  add_with(table, "grey_opening", filters::grey_opening, footprint_of);
  add_with(table, "grey_closing", filters::grey_closing, footprint_of);
  add_with(table, "morphological_gradient", filters::morphological_gradient, footprint_of);
  add_with(table, "morphological_laplace", filters::morphological_laplace, footprint_of);
  add_with(table, "white_tophat", filters::white_tophat, footprint_of);
  add_with(table, "black_tophat", filters::black_tophat, footprint_of);

  add_binary(table, "binary_erosion", filters::binary_erosion);
  add_binary(table, "binary_dilation", filters::binary_dilation);
  add_binary(table, "binary_opening", filters::binary_opening);
  add_binary(table, "binary_closing", filters::binary_closing);
  add_binary(table, "binary_propagation", filters::binary_propagation);
  add_binary(table, "binary_fill_holes", filters::binary_fill_holes);
  table["binary_hit_or_miss"] = [](Given given) -> AnyFields {
    std::optional<filters::PerAxis<int>> origin;
    if (given.has("origin2")) origin = given.per_axis<int>("origin2");
    return {filters::binary_hit_or_miss(given.field(), binary_options_of(given),
                                        given.optional_array("structure2"), origin)};
  };
}

void bind_window_helpers(nb::module_& module) {
  using filters::GenericFilter;
  nb::class_<GenericFilter>(module, "GenericFilter")
      .def("__init__",
           [](GenericFilter* self, const text::Pipeline& pipeline, const nb::dict& arguments) {
             const FilterArguments given(pipeline, arguments);
             new (self) GenericFilter(given.field(), window_of(given), given.options());
           })
      .def("border",
           [](const GenericFilter& self) {
             return nb::make_tuple(static_cast<int>(self.edge()), self.fill());
           })
      .def("values", &GenericFilter::values)
      .def("result", [](const GenericFilter& self, nb::handle value) {
        return self.result(expr_from(value));
      });
  module.def("generate_binary_structure", [](int rank, int connectivity) {
    return shape_and_values(filters::generate_binary_structure(rank, connectivity));
  });
  module.def("iterate_structure", [](nb::handle structure, int iterations) {
    return shape_and_values(filters::iterate_structure(array_from(structure), iterations));
  });
}

}  // namespace headrace::python
