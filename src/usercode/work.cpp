#include "usercode/work.hpp"

#include <algorithm>

#include "formula/formula.hpp"
#include "usercode/operations.hpp"

namespace headrace::usercode {
namespace {

Numbers numbers_in(const graph::Type& type) {
  const std::string_view name = type.mangled_name;
  return name == "d"                       ? Numbers::doubles
         : name.size() == 1 && name != "f" ? Numbers::integers
                                           : Numbers::floats;
}

Work work_of_formula(const formula::Cost& cost) {
  const Numbers numbers = cost.has_doubles  ? Numbers::doubles
                          : cost.has_floats ? Numbers::floats
                                            : Numbers::integers;
  return {cost.instructions, cost.branches, static_cast<double>(cost.tokens), 0, numbers};
}

}  // namespace

Work work_of(const graph::Graph& graph, const graph::Stage& stage) {
  if (!stage.calls_functor()) return {};
  if (stage.formula) return work_of_formula(stage.formula->cost);
  Numbers numbers = numbers_in(*graph.fields[stage.result].type);
  std::int64_t taps = 1;
  for (const graph::Read& read : stage.reads) {
    if (!read.has_source()) continue;
    taps = std::max(taps, read.tap_count());
    numbers = std::max(numbers, numbers_in(*graph.fields[read.source].type));
  }
  const Operations& operations = operations_of(*stage.functor_type);
  const auto [instructions, branches] = operations.in_all(static_cast<double>(taps));
  return {instructions, branches, operations.tokens, operations.loops(), numbers};
}

}  // namespace headrace::usercode
