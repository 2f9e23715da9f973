#include "kinds/work.hpp"

#include "usercode/operations.hpp"

namespace headrace::kinds {
namespace {

Numbers numbers_in(const graph::Type& type) {
  const std::string_view name = type.mangled_name;
  return name == "d"                       ? Numbers::doubles
         : name.size() == 1 && name != "f" ? Numbers::integers
                                           : Numbers::floats;
}

}  // namespace

Work work_of_call(const Graph& graph, const Node& node) {
  if (node.is_load() || picks_result(graph, node) || !graph.stages[node.stage].calls_functor())
    return {};
  Numbers numbers = numbers_in(*node.type);
  std::int64_t taps = 1;
  const graph::Stage& stage = graph.stages[node.stage];
  for (const graph::Read& read : stage.reads) {
    if (!read.has_source()) continue;
    taps = std::max(taps, read.tap_count());
    numbers = std::max(numbers, numbers_in(*graph.fields[read.source].type));
  }
  const usercode::Operations& operations = usercode::operations_of(*stage.functor_type);
  const auto [instructions, branches] = operations.in_all(static_cast<double>(taps));
  return {instructions, branches, operations.tokens, operations.loops(), numbers};
}

}  // namespace headrace::kinds
