#include "passes/flow.hpp"

#include <algorithm>

namespace headrace::passes {

Flow::Flow(const graph::Graph& graph, graph::LoopId scope)
    : items(graph.body_of(scope)), depths(items.size()) {
  for (int place = 0; place < std::ssize(items); ++place) {
    for (const graph::FieldId field : graph.results_of(items[place])) producers[field] = place;
  }
  for (const graph::Item item : items) sources.push_back(producers_of(graph.sources_of(item)));
  const auto measure = [&](const auto& self, int place) -> Depth {
    if (depths[place].items > 0) return depths[place];
    Depth depth;
    for (const int source : sources[place]) depth = std::max(depth, self(self, source));
    const graph::StageId stage = items[place].stage;
    const bool is_map = stage != graph::kNone && graph.stages[stage].is_map();
    return depths[place] = {depth.barriers + (is_map ? 0 : 1), depth.items + 1};
  };
  for (int place = 0; place < std::ssize(items); ++place) measure(measure, place);
}

std::vector<int> Flow::producers_of(const std::vector<graph::FieldId>& fields) const {
  std::vector<int> places;
  for (const graph::FieldId field : fields) {
    if (producers.contains(field)) places.push_back(producers.at(field));
  }
  return places;
}

}  // namespace headrace::passes
