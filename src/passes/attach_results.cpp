// A functor's several results are built as one struct, and a stage that picks out each. To a plan
// they become one stage, so that the struct is never stored.
#include "passes/passes.hpp"

namespace headrace::passes {

void attach_results(graph::Graph& graph) {
  using namespace graph;
  constexpr std::size_t kMostResults = 64;  // more may not fit in one kernel
  for (const graph::Field& field : graph.fields) {
    if (field.stage == kNone || field.readers.size() > kMostResults) continue;
    for (const Item reader : field.readers) {
      if (reader.stage == kNone) continue;
      Stage& stage = graph.stages[reader.stage];
      if (stage.calls_functor() &&
          type_name(*stage.functor_type).starts_with("headrace::detail::Part<"))
        stage.owner = stage.reads[0].source;
    }
  }
}

}  // namespace headrace::passes
