// What the parts of `headrace._core` share. `python/headrace/_core.pyi` describes that module.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <string_view>

#include "text/program.hpp"

namespace headrace::python {

namespace nb = nanobind;

void bind_pipeline(nb::module_& module);
void bind_formulas(nb::module_& module, nb::class_<text::Pipeline>& pipeline);
void bind_sweeps(nb::module_& module, nb::class_<text::Pipeline>& pipeline);
void bind_filters(nb::module_& module, nb::class_<text::Pipeline>& pipeline);
void bind_jit(nb::module_& module);
void bind_program(nb::module_& module);
void bind_flowshop(nb::module_& module);

/// The package hands structs over as objects with attributes of the same names.
template <class T>
T member(nb::handle object, const char* name) {
  const nb::object value = nb::getattr(object, name);
  try {
    return nb::cast<T>(value);
  } catch (const nb::cast_error&) {
    nb::raise_type_error("%s cannot be %s", name, nb::repr(value).c_str());
  }
}

inline text::Bytes bytes_of(const nb::bytes& bytes) {
  const auto* first = static_cast<const std::byte*>(bytes.data());
  return {first, first + bytes.size()};
}

/// From bytes, or a list of floats.
inline text::Data data_from(nb::handle data) {
  if (nb::isinstance<nb::bytes>(data)) return bytes_of(nb::borrow<nb::bytes>(data));
  return nb::cast<text::Reals>(data);
}

inline text::Values values_from(const nb::dict& given) {
  text::Values values;
  for (const auto& [name, value] : given)
    values.emplace(nb::cast<std::string>(name), data_from(value));
  return values;
}

inline nb::tuple extents_of(const Shape& shape) {
  nb::list extents;
  for (const std::int64_t extent : shape) extents.append(extent);
  return nb::tuple(extents);
}

inline nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }
inline std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// For text that may quote a header, which can be in any encoding.
inline nb::object to_str(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

inline nb::list to_list(const text::Members& members) {
  nb::list list;
  for (const auto& [name, element] : members)
    list.append(nb::make_tuple(name, nb::cast(element, nb::rv_policy::reference)));
  return list;
}

}  // namespace headrace::python
