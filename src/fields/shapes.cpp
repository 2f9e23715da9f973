#include <headrace/shapes.hpp>

#include "fields/formula_stage.hpp"
#include "formula/faults.hpp"
#include "graph/fail.hpp"
#include "graph/sizes.hpp"

namespace headrace {

AnyField full(const AnyField& beside, const std::vector<Size>& shape, const Expr& value) {
  if (std::ssize(shape) > graph::kAxes)
    fail("full: the shape has {} axes; the limit is {}", shape.size(), graph::kAxes);
  return fields::add_shaped_stage(graph::Builder::of(internals(beside), "full"),
                                  formula::Trace({}).finish({&value, 1}), {}, shape, "full");
}

void require_at_most(const AnyField& beside, const Size& size, std::int64_t most,
                     std::string what) {
  graph::Builder& builder = graph::Builder::of(internals(beside), what);
  builder.check_expression(*internals(size), what);
  builder.add_derivation(
      {.compute = [size, most, what = std::move(what)](const graph::Sizes& sizes, auto, auto) {
        const auto value = graph::evaluate(*internals(size), sizes.extents, sizes.integers);
        if (value > most) fail("{} is {}; the limit is {}", what, *value, most);
      }});
}

AnyField require(const AnyField& value, const AnyField& condition, std::string message) {
  if (detail::is_complex(value.dtype())) fail("require: the value is complex");
  const AnyField truth = condition.astype(DType::boolean);
  formula::Graph graph;
  const formula::Value own = leaf(graph, formula::Opcode::tap, value.dtype(), 0);
  const formula::Value holds = leaf(graph, formula::Opcode::tap, DType::boolean, 1);
  const std::uint64_t fault = number_of(formula::Fault::unmet_requirement, 0);
  const formula::Value checked = required(own.to(formula::working_type(value.dtype())), holds,
                                          constant(graph, DType::int32, {fault}))
                                     .to(value.dtype());
  const auto in_place = [](const AnyField& field) {
    return fields::Argument{field, std::vector(field.rank(), Edge::clamp)};
  };
  graph::Builder& builder = graph::Builder::of(internals(value), "require");
  const AnyField result =
      fields::add_unsplit_stage(builder,
                                {graph,
                                 {{value.dtype(), value.rank()}, {DType::boolean, truth.rank()}},
                                 {{value.dtype(), {checked.id, formula::kNoId}}}},
                                std::array{in_place(value), in_place(truth)}, "require", {})[0];
  builder.set_refusal(internals(result), std::move(message));
  return result;
}

}  // namespace headrace
