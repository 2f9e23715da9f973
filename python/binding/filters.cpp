#include "filters.hpp"

#include "formula.hpp"
#include "text/formulas.hpp"

namespace headrace::python {
namespace {

Filters all_filters() {
  Filters table;
  add_interpolation(table);
  add_measurements(table);
  add_window_filters(table);
  return table;
}

std::vector<double> doubles_of(nb::handle data) {
  const auto bytes = nb::cast<nb::bytes>(data);
  std::vector<double> values(bytes.size() / sizeof(double));
  std::copy_n(bytes.c_str(), bytes.size(), reinterpret_cast<char*>(values.data()));
  return values;
}

}  // namespace

filters::Array array_from(nb::handle table) {
  return {member<std::vector<int>>(table, "shape"), doubles_of(table.attr("values")),
          doubles_of(table.attr("imaginary"))};
}

AnyField FilterArguments::field(const char* name) const {
  return own_field(pipeline_, nb::cast<text::Field>(given_[name]));
}

filters::Array FilterArguments::array(const char* name) const {
  const nb::object table = given_[name];
  if (table.is_none()) refuse(table, name);
  return array_from(table);
}

std::optional<AnyField> FilterArguments::optional_field(const char* name) const {
  return has(name) ? std::optional(field(name)) : std::nullopt;
}

std::optional<filters::Array> FilterArguments::optional_array(const char* name) const {
  return has(name) ? std::optional(array(name)) : std::nullopt;
}

std::optional<DType> FilterArguments::output() const {
  if (!has("output")) return std::nullopt;
  return text::dtype_of(nb::cast<const text::Element&>(given_["output"]));
}

filters::Axes FilterArguments::axes() const {
  if (!has("axes")) return std::nullopt;
  return is_list("axes") ? get<std::vector<int>>("axes") : std::vector{get<int>("axes")};
}

filters::Options FilterArguments::options() const {
  filters::Options options{.output = output(), .axes = axes()};
  if (given_.contains("mode") && is_list("mode")) {
    std::vector<filters::Mode> modes;
    for (const std::string& name : get<std::vector<std::string>>("mode"))
      modes.push_back(filters::mode_named(name));
    options.mode = modes;
  } else if (given_.contains("mode")) {
    options.mode = filters::mode_named(nb::str(nb::object(given_["mode"])).c_str());
  }
  if (given_.contains("cval")) options.cval = get<std::complex<double>>("cval");
  if (given_.contains("origin")) options.origin = per_axis<int>("origin");
  return options;
}

void FilterArguments::refuse(nb::handle value, const char* name) {
  throw filters::ArgumentError(filters::ArgumentError::Kind::type,
                               std::string(name) + " cannot be " + nb::repr(value).c_str());
}

void bind_filters(nb::module_& module, nb::class_<text::Pipeline>& pipeline) {
  bind_window_helpers(module);
  pipeline.def("filter", [](text::Pipeline& self, const std::string& name, const nb::dict& given) {
    static const Filters kFilters = all_filters();
    text::Fields results;
    for (const AnyField& field : kFilters.at(name)({self, given}))
      results.push_back(self.field_of(internals(field)));
    return results;
  });
}

}  // namespace headrace::python
