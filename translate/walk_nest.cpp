// The nest as a whole: its phases, the loops that threads may share out, and what it leaves behind.
#include <algorithm>

#include "flow/kernels/loop_arguments.hpp"
#include "walker.hpp"

namespace headrace::translate {
namespace {

constexpr std::size_t kMostPhases = 16;

}  // namespace

Walker::Walker(const Nest& nest, Analysis& found)
    : nest_(nest), unit_(nest.unit), found_(found), outside_(*found.outside) {}

/// The body stands in `carrying_` if its statements cannot run as phases.
void Walker::outer_body(const Node& body) {
  found_.phases.clear();
  if (body.kind != CXCursor_CompoundStmt) return execute(body);
  for (const Node* statement : body.children) {
    effects_before_phase_ = effects_;
    const std::size_t earlier = found_.accesses.size();
    const std::map<Object, long> stores = store_counts_;
    const Jumps jumps = jumps_;
    execute(*statement);

    const std::span accesses = std::span(found_.accesses).subspan(earlier);
    const auto is_output = [&](const Access& access) {
      const Capture& array = *std::ranges::find(outside_.all(), access.slot, &Capture::slot);
      return array.listed != nullptr && array.listed->comes_back;
    };
    if (effects_ == effects_before_phase_ && std::ranges::none_of(accesses, is_output)) continue;
    if (statement->kind == CXCursor_DeclStmt || jumps != jumps_) carrying_.insert(&body);
    for (Access& access : accesses) access.phase = static_cast<int>(found_.phases.size());
    found_.phases.push_back(statement);
    for (const auto& [object, count] : store_counts_) {
      if (state_.contains(object) && (!stores.contains(object) || stores.at(object) != count))
        variable(object).carriers.insert(&body);
    }
  }
}

bool Walker::may_be_level(const Counter& counter) {
  return !facts_[counter.loop].ends_early && !carrying_.contains(counter.loop);
}

void Walker::find_levels() {
  std::vector<const Node*>& phases = found_.phases;
  const auto phase_led_by = [&](const Counter& counter) {
    if (counter.parent != 0 || !may_be_level(counter) || late_in_phase_.contains(counter.loop))
      return phases.end();
    return std::ranges::find_if(
        phases, [&](const Node* one) { return &last_statement(*one) == counter.loop; });
  };
  const auto leads_phase = [&](const Counter& counter) {
    return phase_led_by(counter) != phases.end();
  };
  if (phases.size() > kMostPhases || carrying_.contains(nest_.loop.children.back()) ||
      std::ranges::none_of(found_.counters, leads_phase)) {
    phases.clear();
    for (Access& access : found_.accesses) access.phase = 0;
  }

  // Of the chunked loop's indices, one tells the phase.
  std::vector<int> indices(found_.counters.size(), phases.size() > 1 ? 2 : 1);
  found_.counters[0].is_level = true;
  for (std::size_t number = 1; number < found_.counters.size(); ++number) {
    Counter& counter = found_.counters[number];
    if (counter.parent < 0) continue;
    const Counter& parent = found_.counters[counter.parent];
    indices[number] = indices[counter.parent] + 1;
    if (counter.parent == 0 && !phases.empty()) {
      counter.is_level = leads_phase(counter);
      counter.phase = static_cast<int>(phase_led_by(counter) - phases.begin());
      continue;
    }
    counter.phase = parent.phase;
    counter.is_level = parent.is_level && indices[number] <= kernels::kLoopIndices &&
                       counter.loop == &last_statement(*parent.loop->children.back()) &&
                       may_be_level(counter) && !after_effects_.contains(counter.loop);
  }
}

void Walker::find_collapsed() {
  const std::optional<Operand> given = nest_.site.directive.collapse;
  const long depth = given ? constant_of(nest_.operand(*given).cursor).value_or(0) : 1;
  if (depth < 1) unit_.refuse(nest_.operand(*given), "collapse needs a positive constant");
  for (const Node* loop = &nest_.loop; std::ssize(collapsed_) < depth;
       loop = &last_statement(*loop->children.back())) {
    if (loop->kind != CXCursor_ForStmt) {
      unit_.refuse(nest_.operand(*given), "collapse({}) is deeper than the nest, which has {}",
                   depth, collapsed_.size());
    }
    collapsed_.insert(loop);
  }
}

void Walker::settle_outside_variables() {
  for (Object object = 0; object < std::ssize(outside_.all()); ++object) {
    const Capture& own = outside_[object];
    if (own.role != Role::own || stores_[object].empty()) continue;
    const auto alone_assigns = [&](const Counter& counter) {
      const Range header{counter.loop->range.begin, counter.loop->children.back()->range.begin};
      const auto in_header = [&](const Node* store) { return header.holds(store->range.begin); };
      return counter.sure && is_invariant(counter.first) && own.type.kind != CXType_Enum &&
             outside_.find(*counter.variable) == object &&
             std::ranges::all_of(stores_[object], in_header) &&
             std::ranges::count(found_.counters, counter.loop, &Counter::loop) == 1;
    };
    const auto counter = std::ranges::find_if(found_.counters, alone_assigns);
    if (counter != found_.counters.end()) {
      found_.lasting.push_back(static_cast<int>(counter - found_.counters.begin()));
      continue;
    }
    if (own.is_private) continue;
    const bool lasts = !is_local(own.root) || clang_Cursor_hasVarDeclGlobalStorage(own.root) == 1;
    if (const Node* use = lasts ? own.first_use : read_after(nest_, own.root)) {
      unit_.refuse(*use,
                   "the value that the loop at {} leaves in '{}' {}, and cannot be had; list it in "
                   "private if it is not needed",
                   nest_.site.where, name_of(own.root),
                   lasts ? "outlives the function" : "may be read here");
    }
  }
}

void Walker::run() {
  find_collapsed();
  execute(nest_.loop);
  if (after_effects_.contains(&nest_.loop) || found_.counters[0].loop != &nest_.loop)
    unit_.refuse(nest_.loop, "the start of the pipelined loop may only set variables");
  find_levels();
  settle_outside_variables();
}

Analysis analyse(const Nest& nest) {
  for (std::set<std::string> assigned; true;) {
    Analysis found{std::make_unique<Outside>(nest, assigned)};
    try {
      Walker(nest, found).run();
      return found;
    } catch (const Assigned& discovery) {
      if (!assigned.insert(discovery.variable).second)
        nest.unit.refuse(nest.loop, "a clause lists part of '{}', which the loop assigns",
                         discovery.variable);
    }
  }
}

}  // namespace headrace::translate
