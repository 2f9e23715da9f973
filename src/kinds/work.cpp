#include "kinds/work.hpp"

#include "usercode/operations.hpp"

namespace headrace::kinds {

Work work_of_call(const Graph& graph, const Node& node) {
  if (node.is_load() || !graph.stages[node.stage].calls_functor()) return {};
  const auto is_double = [](const graph::Type& type) {
    return type.mangled_name == std::string_view("d");
  };
  bool has_doubles = is_double(*node.type);
  std::int64_t taps = 1;
  const graph::Stage& stage = graph.stages[node.stage];
  for (const graph::Read& read : stage.reads) {
    if (!read.has_source()) continue;
    taps = std::max(taps, read.tap_count());
    has_doubles |= is_double(*graph.fields[read.source].type);
  }
  const usercode::Operations& operations = usercode::operations_of(*stage.functor_type);
  return {operations.in_all(static_cast<double>(taps)), operations.tokens, has_doubles};
}

}  // namespace headrace::kinds
