#include <headrace/shapes.hpp>

#include "fields/formula_stage.hpp"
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

}  // namespace headrace
