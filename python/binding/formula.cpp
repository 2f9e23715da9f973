#include <nanobind/stl/complex.h>

#include <headrace/error.hpp>
#include <headrace/random.hpp>
#include <headrace/selection.hpp>

#include "formula.hpp"
#include "formula/trace.hpp"
#include "text/formulas.hpp"

namespace headrace::python {
namespace {

void bind_expr(nb::module_& module) {
  nb::dict ufuncs;
  for (int number = 0; const detail::UfuncTraits& traits : detail::kUfuncs)
    ufuncs[to_str(traits.name)] = number++;
  module.attr("UFUNCS") = ufuncs;
  module.def("apply", [](std::size_t ufunc, const nb::list& operands) {
    std::ignore = detail::kUfuncs.at(ufunc);
    return detail::apply(static_cast<detail::Ufunc>(ufunc),
                         std::span<const Expr>(exprs_from(operands)));
  });
  nb::class_<Expr>(module, "Expr")
      .def_static("constant", expr_from)
      .def_static("size", [](const Size& size) { return Expr(size); })
      .def_static("param", text::expr_of)
      .def_static("index", [](int axis) { return Expr(index(axis)); })
      .def_static("step", [] { return Expr(step()); })
      .def("astype", [](const Expr& self,
                        const text::Element& type) { return self.astype(text::dtype_of(type)); })
      .def(
          "element", [](const Expr& self) { return &text::element_of(self.dtype()); },
          nb::rv_policy::reference)
      .def("is_weak", [](const Expr& self) { return internals(self).second.typing.weak; })
      .def("varies",
           [](const Expr& self) { return static_cast<int>(formula::variation_of(self)); });
  nb::class_<Neighbours, Expr>(module, "Neighbours")
      .def("tap",
           [](const Neighbours& self, const std::vector<int>& offsets) { return self(offsets); })
      .def("along", &Neighbours::along)
      .def("at",
           [](const Neighbours& self, nb::handle indices) { return self.at(exprs_from(indices)); })
      .def("sample", [](const Neighbours& self, nb::handle coordinates, int order,
                        const std::vector<int>& reach) {
        return self.sample(exprs_from(coordinates), {order, reach});
      });
  module.def("nth_element",
             [](nb::handle values, int rank) { return nth_element({exprs_from(values)}, rank); });
  module.def("drawn", [](int distribution, nb::handle seed, nb::handle like, nb::handle stream,
                         nb::handle first_step) {
    return detail::drawn(static_cast<detail::Distribution>(distribution), expr_from(seed),
                         expr_from(like), {expr_from(stream), expr_from(first_step)});
  });
  nb::class_<formula::Trace>(module, "Formula")
      .def("__init__", [](formula::Trace* self) { new (self) formula::Trace({}); })
      .def("add",
           [](formula::Trace& self, const text::Field& field) {
             return self.add({text::dtype_of(*field.element), field.rank});
           })
      .def("finish",
           [](const formula::Trace& self, const text::Pipeline& pipeline, nb::handle results) {
             return to_bytes(text::stored_formula(pipeline, self.finish(exprs_from(results))));
           });
}

/// An edge rule is a number, or a list of them.
Edges edges_from(nb::handle given) {
  if (nb::isinstance<nb::int_>(given)) return static_cast<Edge>(nb::cast<int>(given));
  std::vector<Edge> edges;
  for (const nb::handle edge : given) edges.push_back(static_cast<Edge>(nb::cast<int>(edge)));
  return edges;
}

Subscript subscript_from(nb::handle given) {
  if (given.is_none()) return NewAxis{};
  if (nb::isinstance<Size>(given)) return nb::cast<Size>(given);
  return Range{nb::cast<std::optional<Size>>(given[0]), nb::cast<std::optional<Size>>(given[1]),
               nb::cast<std::int64_t>(given[2])};
}

AnyField reduced(const AnyField& field, const std::string& name, const Reduction& reduction) {
  if (name == "sum") return field.sum(reduction);
  if (name == "mean") return field.mean(reduction);
  if (name == "cumsum") return field.cumsum(reduction.axes.at(0), reduction.dtype);
  return name == "min" ? field.min(reduction) : field.max(reduction);
}

}  // namespace

Expr expr_from(nb::handle given) {
  PyObject* object = given.ptr();
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  if (PyBool_Check(object)) return object == Py_True;
  if (PyComplex_CheckExact(object)) return nb::cast<std::complex<double>>(given);
  if (!PyLong_CheckExact(object)) return nb::cast<const Expr&>(given);
  if (std::int64_t value = 0; nb::try_cast(given, value))
    return Expr::constant(DType::int64, &value, {DType::int64, true});
  if (std::uint64_t value = 0; nb::try_cast(given, value))
    return Expr::constant(DType::uint64, &value, {DType::uint64, true});
  throw Error("an integer in a formula does not fit in 64 bits; write it as a float");
}

std::vector<Expr> exprs_from(nb::handle given) {
  std::vector<Expr> numbers;
  for (const nb::handle each : given) numbers.push_back(expr_from(each));
  return numbers;
}

AnyField own_field(const text::Pipeline& pipeline, const text::Field& field) {
  pipeline.builder().visible_field(field.handle, "an operation");
  return AnyField(field.handle);
}

std::vector<Bordered<>> bordered_from(const text::Pipeline& pipeline, nb::handle given) {
  std::vector<Bordered<>> arguments;
  for (const nb::handle each : given) {
    arguments.push_back({own_field(pipeline, nb::cast<text::Field>(each[0])), edges_from(each[1]),
                         expr_from(each[2])});
  }
  return arguments;
}

void bind_formulas(nb::module_& module, nb::class_<text::Pipeline>& pipeline) {
  using Self = text::Pipeline;
  bind_expr(module);
  pipeline
      .def("stencil",
           [](Self& self, const nb::bytes& stored, nb::handle given, const std::string& name) {
             return text::add_stencil(self, {stored.c_str(), stored.size()},
                                      bordered_from(self, given), name);
           })
      .def("subscript",
           [](Self& self, const text::Field& field, nb::handle given) {
             std::vector<Subscript> subscripts;
             for (const nb::handle each : given) subscripts.push_back(subscript_from(each));
             return self.field_of(internals(own_field(self, field)[subscripts]));
           })
      .def("transpose",
           [](Self& self, const text::Field& field, const std::vector<int>& axes) {
             return self.field_of(internals(own_field(self, field).transpose(axes)));
           })
      .def(
          "reduction",
          [](Self& self, const text::Field& field, const std::string& name,
             const std::vector<int>& axes, bool keepdims, const text::Element* type) {
            Reduction reduction{axes, keepdims};
            if (type != nullptr) reduction.dtype = text::dtype_of(*type);
            return self.field_of(internals(reduced(own_field(self, field), name, reduction)));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("expect_any_steps", [](Self& self) { self.builder().expect_any_steps(); })
      .def("foresee", [](const Self& self, const Expr& number, const nb::dict& inputs,
                         const nb::dict& params) {
        Shapes shapes;
        for (const auto& [name, shape] : inputs)
          shapes[nb::cast<std::string>(name)] = Shape(nb::cast<std::vector<std::int64_t>>(shape));
        const text::Foreseen value = text::foresee(self, number, shapes, values_from(params));
        const DType type = number.dtype();
        const nb::object result = detail::is_complex(type) ? nb::cast(value.real)
                                  : detail::is_float(type) ? nb::cast(value.real.real())
                                  : detail::is_unsigned(type)
                                      ? nb::cast(static_cast<std::uint64_t>(value.integer))
                                  : detail::is_signed(type) ? nb::cast(value.integer)
                                                            : nb::cast(value.integer != 0);
        return nb::make_tuple(result, value.params, value.uses_extents);
      });
}

}  // namespace headrace::python
