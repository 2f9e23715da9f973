// Sweeps, scatters and histograms with weights.
#include "fields/sweep.hpp"

#include <headrace/scatter.hpp>

#include "formula.hpp"
#include "formula/serialise.hpp"
#include "text/formulas.hpp"

namespace headrace::python {
namespace {

AnyField any_field(const text::Pipeline& pipeline, nb::handle given) {
  return own_field(pipeline, nb::cast<text::Field>(given));
}

void bind_carries(nb::module_& module) {
  using fields::Carries;
  nb::class_<Carries>(module, "Carries")
      .def("__init__",
           [](Carries* self, const text::Pipeline& pipeline, nb::handle given) {
             std::vector<Initial> initial;
             for (const nb::handle each : given) {
               initial.push_back(nb::isinstance<text::Field>(each)
                                     ? Initial(any_field(pipeline, each))
                                     : Initial(expr_from(each)));
             }
             new (self) Carries(std::move(initial));
           })
      .def("add_to", &Carries::add_to)
      .def("finish", [](Carries& self, const text::Pipeline& pipeline, const formula::Trace& trace,
                        nb::handle next) {
        const auto step = self.finish(trace, exprs_from(next));
        return step ? nb::object(to_bytes(text::stored_formula(pipeline, *step))) : nb::none();
      });
}

}  // namespace

void bind_sweeps(nb::module_& module, nb::class_<text::Pipeline>& pipeline) {
  using Self = text::Pipeline;
  bind_carries(module);
  pipeline
      .def("sweep",
           [](Self& self, const nb::bytes& stored, nb::handle firsts, nb::handle given, int axis,
              bool reverse) {
             std::vector<std::optional<AnyField>> initial;
             for (const nb::handle each : firsts)
               initial.push_back(each.is_none() ? std::nullopt
                                                : std::optional(any_field(self, each)));
             graph::Builder& builder = self.builder();
             text::Fields results;
             for (const AnyField& field :
                  fields::add_sweep(builder, formula::from_bytes(string_of(stored), builder.id()),
                                    initial, bordered_from(self, given), {axis, reverse}))
               results.push_back(self.field_of(internals(field)));
             return results;
           })
      .def("scatter",
           [](Self& self, int number, nb::handle target, nb::handle given, nb::handle values) {
             AnyFields indices;
             for (const nb::handle each : given) indices.push_back(any_field(self, each));
             const auto op = static_cast<ScatterOp>(number);
             const AnyField field = any_field(self, target);
             return self.field_of(
                 internals(nb::isinstance<text::Field>(values)
                               ? scatter(op, field, indices, any_field(self, values), {})
                               : scatter(op, field, indices, expr_from(values), {})));
           })
      .def("weigh",
           [](Self& self, nb::handle field, const Size& bins, nb::handle weights) {
             return self.field_of(
                 internals(bincount(any_field(self, field), bins, any_field(self, weights))));
           })
      .def("weigh_range", [](Self& self, nb::handle field, int bins, double low, double high,
                             bool clamps, bool float_steps, nb::handle weights) {
        const detail::Bin range{low, high, bins, clamps ? Outliers::clamp : Outliers::drop,
                                float_steps};
        return self.field_of(
            internals(detail::sum_by_bin(any_field(self, field), range, any_field(self, weights))));
      });
}

}  // namespace headrace::python
