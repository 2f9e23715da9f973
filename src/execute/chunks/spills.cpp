#include "execute/chunks/spills.hpp"

#include <algorithm>
#include <map>

#include "execute/memory_plan.hpp"
#include "plan/arena.hpp"

namespace headrace::execute {
namespace {

using graph::FieldId;

class SpillPlanner {
 public:
  SpillPlanner(const ChunkedFrame& problem, OutOfCorePlan& out_of_core)
      : problem_(problem), out_of_core_(out_of_core) {}

  void build() {
    for (const auto& [input, output] : problem_.overwritten) {
      if (!is_spilled(output) && !may_write_over(input, output)) take(output);
    }
    for (const graph::Port& output : problem_.graph.outputs) {
      if (problem_.is_stored(output.field) && !is_spilled(output.field) &&
          !only_fills(output.field))
        take(output.field);
    }
    place_body(out_of_core_.body, graph::kNone);
    out_of_core_.spill_bytes = arena_.peak();
  }

 private:
  std::vector<FieldId> fields_of(const Phase& phase, ChunkPass::Role role) const {
    if (!phase.fitted) {
      return role == ChunkPass::Role::source ? problem_.graph.sources_of({.loop = phase.loop})
                                             : problem_.graph.results_of({.loop = phase.loop});
    }
    std::vector<FieldId> fields;
    for (const ChunkPass::Value& value : phase.fitted->pass.values()) {
      if (value.role == role) fields.push_back(value.field);
    }
    return fields;
  }

  std::ptrdiff_t uses(const Phase& phase, ChunkPass::Role role, FieldId field) const {
    return std::ranges::count(fields_of(phase, role), field);
  }

  bool is_read(std::span<const Phase> phases, FieldId field) const {
    return std::ranges::any_of(phases, [&](const Phase& phase) {
      return uses(phase, ChunkPass::Role::source, field) > 0;
    });
  }

  bool is_spilled(FieldId field) const {
    return std::ranges::count(out_of_core_.spills, field, &Spill::field) > 0;
  }

  auto writer_of(FieldId output) const {
    return std::ranges::find_if(out_of_core_.body, [&](const Phase& phase) {
      return uses(phase, ChunkPass::Role::sink, output) > 0;
    });
  }

  /// Whether each element is written once, and never read.
  bool only_fills(FieldId output) const {
    const auto writer = writer_of(output);
    return writer == out_of_core_.body.end() ||
           (writer->fitted && !is_read({writer + 1, out_of_core_.body.end()}, output) &&
            writes_once(problem_, writer->fitted->pass, writer->fitted->fit, output));
  }

  bool may_write_over(FieldId input, FieldId output) const {
    const auto writer = writer_of(output);
    if (writer == out_of_core_.body.end()) return true;
    if (is_read({writer + 1, out_of_core_.body.end()}, input)) return false;
    if (writer->fitted)
      return may_overwrite(problem_, writer->fitted->pass, writer->fitted->fit, input, output);

    const std::vector<graph::Carry>& carries = problem_.graph.loops[writer->loop].carries;
    const auto carry = std::ranges::find(carries, output, &graph::Carry::result);
    const std::ptrdiff_t reads = uses(*writer, ChunkPass::Role::source, input);
    return reads == 0 || (reads == 1 && carry != carries.end() && carry->initial == input &&
                          out_of_core_.loops[writer->loop].in_place[carry - carries.begin()]);
  }

  /// Gives its place among the spills.
  std::size_t take(FieldId field) {
    const auto element = static_cast<std::int64_t>(problem_.graph.fields[field].type->size);
    const std::int64_t offset = arena_.take(graph::volume(problem_.sizes.extents[field]) * element);
    out_of_core_.spills.push_back({field, offset, out_of_core_.body.size()});
    return out_of_core_.spills.size() - 1;
  }

  void release(std::size_t spill) {
    arena_.release(out_of_core_.spills[spill].offset);
    out_of_core_.spills[spill].last_phase = phase_;
  }

  void place_body(std::span<const Phase> phases, graph::LoopId scope) {
    std::map<FieldId, std::size_t> live;
    for (std::size_t index = 0; index < phases.size(); ++index) {
      if (scope == graph::kNone) phase_ = index;
      for (const FieldId field : fields_of(phases[index], ChunkPass::Role::sink)) {
        // A series outlives the body that fills it, and has its place already.
        const graph::Field& own = problem_.graph.fields[field];
        if (!own.exported && own.scope == scope) live[field] = take(field);
      }
      if (!phases[index].fitted) place_loop(phases[index].loop);
      std::erase_if(live, [&](const auto& entry) {
        const bool ended = !is_read(phases.subspan(index + 1), entry.first);
        if (ended) release(entry.second);
        return ended;
      });
    }
  }

  void place_loop(graph::LoopId id) {
    const graph::Loop& loop = problem_.graph.loops[id];
    const LoopRounds& own = out_of_core_.loops[id];
    std::vector<std::size_t> taken;
    if (loop.flag != graph::kNone) taken.push_back(take(loop.flag));
    const std::int64_t steps = problem_.sizes.steps[id];
    const bool alternates =
        problem_.graph.is_period(id) || steps > own.stride(steps) || !loop.watches.empty();
    for (std::size_t carry = 0; carry < loop.carries.size(); ++carry) {
      if (alternates && !own.in_place[carry]) taken.push_back(take(loop.carries[carry].current));
    }
    place_body(own.body, id);
    for (const graph::LoopId watch : loop.watches)
      place_body(out_of_core_.loops[watch].body, watch);
    for (const std::size_t spill : taken) release(spill);
  }

  const ChunkedFrame& problem_;
  OutOfCorePlan& out_of_core_;
  plan::Arena arena_{kBufferAlignment};
  std::size_t phase_ = 0;
};

}  // namespace

void place_spills(const ChunkedFrame& problem, OutOfCorePlan& out_of_core) {
  SpillPlanner(problem, out_of_core).build();
}

}  // namespace headrace::execute
