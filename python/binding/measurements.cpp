// The statistics by label of `headrace.ndimage`, and Otsu's threshold.
#include <headrace/filters/measurements.hpp>

#include "filters.hpp"

namespace headrace::python {
namespace {

filters::Regions regions_from(const FilterArguments& given) {
  filters::Regions regions{given.optional_field("labels"), given.optional_field("index")};
  if (given.has("below")) regions.below = nb::cast<Size>(given["below"]);
  if (given.has("longest")) regions.longest = given.get<std::int64_t>("longest");
  return regions;
}

}  // namespace

void add_measurements(Filters& table) {
  using Given = const FilterArguments&;
  for (const auto& [name, measure] : {std::pair{"count_labels", &filters::count_labels},
                                      {"sum_labels", &filters::sum_labels},
                                      {"mean", &filters::mean},
                                      {"variance", &filters::variance},
                                      {"standard_deviation", &filters::standard_deviation},
                                      {"minimum_labels", &filters::minimum_labels},
                                      {"maximum_labels", &filters::maximum_labels}}) {
    table[name] = [measure = measure](Given given) -> AnyFields {
      return {measure(given.field(), regions_from(given))};
    };
  }
  table["center_of_mass"] = [](Given given) {
    return filters::center_of_mass(given.field(), regions_from(given));
  };
  table["threshold_otsu"] = [](Given given) -> AnyFields {
    return {filters::threshold_otsu(given.field(), given.get<int>("nbins"))};
  };
  table["threshold_otsu_of"] = [](Given given) -> AnyFields {
    return {filters::threshold_otsu_of(given.field("counts"), given.optional_field("centres"))};
  };
}

}  // namespace headrace::python
