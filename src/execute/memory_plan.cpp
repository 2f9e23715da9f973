#include "execute/memory_plan.hpp"

#include <map>

#include "plan/arena.hpp"

namespace headrace::execute {
namespace {

using graph::FieldId;
using graph::kNone;

class MemoryPlanner {
 public:
  MemoryPlanner(const graph::Graph& graph, const plan::Schedule& schedule,
                const graph::Sizes& sizes)
      : graph_(graph), schedule_(schedule), sizes_(sizes) {}

  MemoryPlan build() {
    place_body(kNone);
    plan_.bytes = arena_.peak();
    return std::move(plan_);
  }

 private:
  void place_body(graph::LoopId scope) {
    const std::vector<plan::Unit>& body = schedule_.body_of(scope);
    std::map<FieldId, std::size_t> last_use;
    for (std::size_t index = 0; index < body.size(); ++index) {
      for (const FieldId source : schedule_.sources_of(graph_, body[index]))
        last_use[source] = index;
    }
    std::multimap<std::size_t, std::int64_t> expiring;
    for (std::size_t index = 0; index < body.size(); ++index) {
      for (const FieldId result : schedule_.results_of(graph_, body[index])) {
        if (!graph_.fields[result].exported)
          expiring.emplace(std::max(last_use[result], index), take(result));
      }
      if (const graph::LoopId loop = body[index].loop; loop != kNone) {
        for (const graph::Carry& carry : graph_.loops[loop].carries)
          expiring.emplace(index, take(carry.current));
        place_body(loop);
      }
      const auto [first, last] = expiring.equal_range(index);
      for (auto entry = first; entry != last; ++entry) arena_.release(entry->second);
    }
  }

  std::int64_t take(FieldId field) {
    const graph::Extents& extents = sizes_.extents[field];
    const auto element = static_cast<std::int64_t>(graph_.fields[field].type->size);
    // Padded rows start aligned for wide accesses; short ones would waste too much.
    const std::int64_t width = extents[graph::kX];
    const std::int64_t row = width >= 128 ? graph::round_up(width, 16) : width;
    const std::int64_t bytes = sizes_.frames * extents[0] * extents[1] * extents[2] * row * element;
    const std::int64_t offset = arena_.take(bytes);
    plan_.temporaries.push_back(
        {field, offset, bytes,
         transfer::packed_array(nullptr, element, sizes_.frames, extents, row)});
    return offset;
  }

  const graph::Graph& graph_;
  const plan::Schedule& schedule_;
  const graph::Sizes& sizes_;
  plan::Arena arena_{kBufferAlignment};
  MemoryPlan plan_;
};

}  // namespace

MemoryPlan plan_memory(const graph::Graph& graph, const plan::Schedule& schedule,
                       const graph::Sizes& sizes) {
  return MemoryPlanner(graph, schedule, sizes).build();
}

}  // namespace headrace::execute
