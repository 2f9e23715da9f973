// How `headrace.ndimage` reaches the filters: by name, with its arguments in a dict.
#pragma once

#include <nanobind/stl/complex.h>

#include <functional>
#include <map>

#include <headrace/filters/arguments.hpp>

#include "binding.hpp"

namespace headrace::python {

/// From a `Table` of `ndimage/_calls.py`.
filters::Array array_from(nb::handle table);

/// By SciPy's names. `ndimage/_calls.py` has made them plain: numbers, strings, lists and tables.
class FilterArguments {
 public:
  FilterArguments(const text::Pipeline& pipeline, nb::dict given)
      : pipeline_(pipeline), given_(std::move(given)) {}

  const text::Pipeline& pipeline() const { return pipeline_; }
  nb::object operator[](const char* name) const { return given_[name]; }
  /// Not if it is None.
  bool has(const char* name) const { return given_.contains(name) && !given_[name].is_none(); }

  template <class T>
  T get(const char* name) const {
    return cast<T>(given_[name], name);
  }
  template <class T>
  filters::PerAxis<T> per_axis(const char* name) const {
    if (!is_list(name)) return get<T>(name);
    return get<std::vector<T>>(name);
  }

  AnyField field(const char* name = "input") const;
  filters::Array array(const char* name) const;
  std::optional<AnyField> optional_field(const char* name) const;
  std::optional<filters::Array> optional_array(const char* name) const;
  std::optional<DType> output() const;
  filters::Axes axes() const;
  /// With the defaults for those that are not given.
  filters::Options options() const;

 private:
  bool is_list(const char* name) const { return nb::isinstance<nb::list>(given_[name]); }

  template <class T>
  static T cast(nb::handle value, const char* name) {
    T result{};
    if (!nb::try_cast(value, result)) refuse(value, name);
    return result;
  }
  [[noreturn]] static void refuse(nb::handle value, const char* name);

  const text::Pipeline& pipeline_;
  nb::dict given_;
};

using Filters = std::map<std::string, std::function<AnyFields(const FilterArguments&)>>;

void add_interpolation(Filters& table);
void add_measurements(Filters& table);
void bind_result_extents(nb::module_& module);
void add_window_filters(Filters& table);
/// What `generic_filter` and the structuring elements need.
void bind_window_helpers(nb::module_& module);

}  // namespace headrace::python
