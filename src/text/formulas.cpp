#include "text/formulas.hpp"

#include <algorithm>

#include "fields/stencil.hpp"
#include "formula/evaluate.hpp"
#include "formula/serialise.hpp"
#include "formula/trace.hpp"
#include "graph/fail.hpp"

namespace headrace::text {
namespace {

void require_own_variables(const Pipeline& pipeline, const formula::Formula& formula) {
  for (const graph::ExpressionPtr& variable : formula.graph.variables())
    pipeline.builder().check_expression(*variable, "a formula");
}

}  // namespace

DType dtype_of(const Element& element) {
  if (const auto dtype = formula::dtype_named(element.name)) return *dtype;
  fail("a formula takes numbers, not {}; give such elements an axis, or use a functor",
       element.name);
}

const Element& element_of(DType dtype) { return number(name_of(dtype)); }

Expr expr_of(const Param& param) {
  const auto& [element, data] = param.default_value;
  const bool is_weak = std::holds_alternative<Reals>(data);
  const DType dtype = dtype_of(is_weak ? with_doubles(*element) : *element);
  // An integer of Python's is an int32 to a functor.
  if (dtype == DType::int32) return param.size();
  return Expr::parameter(param.handle, dtype, {dtype, is_weak});
}

std::string stored_formula(const Pipeline& pipeline, const formula::Formula& formula) {
  require_own_variables(pipeline, formula);
  return to_bytes(formula);
}

Expr stored_number(const Pipeline& pipeline, std::string_view stored) {
  const formula::Formula formula = formula::from_bytes(stored, pipeline.builder().id());
  const auto& [type, parts] = formula.results.at(0);
  const auto graph = std::make_shared<formula::Graph>(formula.graph);
  const formula::Value real{graph.get(), parts[0]};
  return {graph, {{type}, real.to(formula::working_type(type)).id, parts[1]}};
}

Fields add_stencil(Pipeline& pipeline, std::string_view stored,
                   const std::vector<Bordered<>>& arguments, const std::string& name) {
  graph::Builder& builder = pipeline.builder();
  Fields results;
  for (const AnyField& field :
       fields::add_stencil(builder, formula::from_bytes(stored, builder.id()), arguments, name))
    results.push_back(pipeline.field_of(internals(field)));
  return results;
}

Foreseen foresee(const Pipeline& pipeline, const Expr& number, const Shapes& inputs,
                 const Values& params) {
  const bool is_real = detail::is_inexact(number.dtype());
  const formula::Formula formula = formula::Trace({}).finish(
      std::array{number.astype(is_real ? DType::complex128 : DType::int64)});
  require_own_variables(pipeline, formula);
  const graph::Graph& graph = pipeline.builder().unfinished();
  Foreseen foreseen;
  for (const graph::ExpressionPtr& variable : formula.graph.variables()) {
    for_each_variable(*variable, [&](const graph::Expression& leaf) {
      if (leaf.op == graph::Expression::Op::extent) {
        foreseen.uses_extents = true;
      } else {
        foreseen.params.push_back(graph.params[leaf.handle.index].name);
      }
    });
  }

  graph::Sizes sizes(graph);
  std::vector<detail::Value> values;
  for (const auto& [name, declared] : graph.params) {
    const auto given = params.find(name);
    values.push_back(given == params.end()
                         ? declared
                         : value_of(element_of(*declared.type), given->second, name));
    sizes.integers[values.size() - 1] = values.back().integer.value_or(0);
  }
  std::vector<const detail::Value*> pointers;
  pointers.reserve(values.size());
  for (const detail::Value& value : values) pointers.push_back(&value);
  if (foreseen.uses_extents) {
    for (const auto& [name, field] : graph.inputs)
      std::ranges::copy_backward(inputs.at(name), sizes.extents[field].end());
    infer_sizes(graph, sizes);
  }
  const std::span parts = std::span(formula.results[0].parts).first(is_real ? 2 : 1);
  auto* bytes = is_real ? reinterpret_cast<std::byte*>(&foreseen.real)
                        : reinterpret_cast<std::byte*>(&foreseen.integer);
  formula::Uniforms(formula.graph, parts)
      .compute(sizes, pointers, std::array{std::size_t{0}, sizeof(double)}, bytes);
  return foreseen;
}

}  // namespace headrace::text
