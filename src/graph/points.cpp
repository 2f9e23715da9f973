// Builds what a loop gives and takes at chosen points and steps: records, injections, snapshots.
#include <algorithm>
#include <utility>

#include "graph/builder.hpp"
#include "graph/fail.hpp"

namespace headrace::graph {

Size Builder::loop_steps(std::string_view user) const {
  if (scope_ == kNone) fail("{} is used outside any iterate", user);
  return Size(graph_.loops[graph_.counter_of(scope_)].steps);
}

Builder::Handle Builder::add_record(Handle field, Handle points, detail::Origin origin,
                                    int corners) {
  const Size steps = loop_steps("record");
  const LoopId counter = graph_.counter_of(scope_);
  if (graph_.loops[counter].flag != kNone && observed_ != scope_)
    fail("record in a body needs an iterate with a count, not until; record in `observe`");
  const FieldId list = visible_field(points, "record");
  if (graph_.fields[list].scope == scope_)
    fail(
        "record: the points must come from outside the iterate; to follow moving ones, observe "
        "a snapshot of `sample`");
  FieldId source = visible_field(field, "record");
  // Fused steps are sampled at their stages.
  if (graph_.fields[source].scope != scope_ || graph_.fields[source].stage == kNone)
    source = append_copy(source);
  const FieldId error_flag = append_error_flag();
  const FieldId trace = append_stage({.name = unused_name("record"),
                                      .op = Op::record,
                                      .reads = {{.source = source}},
                                      .shape = {{internals(steps), internals(extents_of(list)[0])}},
                                      .domain = source,
                                      .aux = list,
                                      .error_flag = error_flag,
                                      .bounds = source,
                                      .corners = corners},
                                     *graph_.fields[source].type, 2, origin);
  graph_.fields[trace].scope = graph_.loops[counter].parent;
  return {id_, trace};
}

Builder::Handle Builder::add_inject(const detail::OperatorSpec& sum, Handle field, Handle points,
                                    Handle amounts, int corners) {
  const FieldId source = visible_field(field, "inject");
  const Read added{.kind = ReadKind::whole,
                   .source = visible_field(amounts, "inject"),
                   .maps = PerAxis<AxisMap>{}};
  return {id_, append_stage({.name = unused_name("inject"),
                             .op = Op::inject,
                             .functor_type = sum.type,
                             .functor = sum.bytes,
                             .reads = {{.source = source}, added},
                             .aux = visible_field(points, "inject"),
                             .error_flag = append_error_flag(),
                             .bounds = source,
                             .corners = corners},
                            *graph_.fields[source].type, graph_.fields[source].rank)};
}

// The stages that lead to it are copied into a watch, so that they run only when it is due, and the
// loop's own steps can still be fused.
Builder::Handle Builder::add_snapshot(Handle field, const Size& every,
                                      std::optional<Handle> blank) {
  const Size steps = loop_steps("snapshot");
  check_expression(*internals(every), "snapshot");
  const FieldId given = visible_field(field, "snapshot");
  if (graph_.fields[given].rank == kAxes)
    fail("snapshot: {} has {} axes, which leaves none for the steps", graph_.fields[given].label,
         kAxes);
  const LoopId parent = scope_;
  const auto watch = static_cast<LoopId>(graph_.loops.size());
  graph_.loops.push_back({.steps = internals(every), .parent = parent});
  scope_ = watch;
  std::map<FieldId, FieldId> copies;
  const FieldId source = copy_into_watch(given, copies);
  std::vector<ExpressionPtr> shape{internals(steps / max(every, 1))};
  for (const Size& extent : extents_of(given)) shape.push_back(internals(extent));
  const FieldId series = append_stage({.name = unused_name("snapshot"),
                                       .op = Op::snapshot,
                                       .reads = {{.source = source == kNone ? given : source}},
                                       .shape = shape,
                                       .domain = source == kNone ? given : source,
                                       .aux = blank ? blank->index : kNone},
                                      *graph_.fields[given].type, static_cast<int>(shape.size()));
  graph_.fields[series].scope = graph_.loops[graph_.counter_of(parent)].parent;
  graph_.loops[watch].series = series;
  graph_.loops[watch].outbox = append_carried(given);
  scope_ = parent;
  if (source == kNone)
    fail("snapshot: {} has to follow from the fields that `observe` is given, with no loop between",
         graph_.fields[given].label);
  graph_.loops[parent].watches.push_back(watch);
  return {id_, series};
}

/// None if the field depends on one that is gone after a step.
FieldId Builder::copy_into_watch(FieldId field, std::map<FieldId, FieldId>& copies) {
  const LoopId parent = graph_.loops[scope_].parent;
  const Field original = graph_.fields[field];
  if (original.scope != parent ||
      std::ranges::count(graph_.loops[parent].carries, field, &Carry::next) > 0)
    return field;
  if (copies.contains(field)) return copies[field];
  if (original.stage == kNone || graph_.stages[original.stage].observes()) return kNone;
  for (const FieldId source : graph_.sources_of({.stage = original.stage})) {
    if (copy_into_watch(source, copies) == kNone) return kNone;
  }
  Stage stage = graph_.stages[original.stage];
  const auto follow = [&](FieldId& id) { id = copies.contains(id) ? copies[id] : id; };
  for (Read& read : stage.reads) follow(read.source);
  follow(stage.aux);
  follow(stage.domain);
  if (stage.domain == field) stage.domain = kNone;
  if (stage.error_flag != kNone) stage.error_flag = append_error_flag();
  stage.name = unused_name(stage.name + ".observed");
  // What each run works out for a formula changes if the stage is merged with another.
  if (const auto derived =
          std::ranges::find(graph_.derivations, stage.functor_param, &Derivation::param);
      stage.functor_param != kNone && derived != graph_.derivations.end()) {
    stage.functor_param =
        add_param("functor of " + stage.name, graph_.params[derived->param].default_value).index;
    add_derivation({stage.functor_param, derived->compute});
  }
  const FieldId copy = append_stage(std::move(stage), *original.type, original.rank);
  graph_.fields[copy].label = original.label;
  return copies[field] = copy;
}

void Builder::hoist_last_stage() {
  const Item item{.stage = static_cast<StageId>(graph_.stages.size()) - 1};
  const std::vector<FieldId> sources = graph_.sources_of(item);
  const auto has_source_in = [&](LoopId scope) {
    return std::ranges::any_of(sources,
                               [&](FieldId id) { return graph_.fields[id].scope == scope; });
  };
  LoopId scope = scope_;
  while (scope != kNone && !has_source_in(scope)) scope = graph_.loops[scope].parent;
  graph_.body_of(scope_).pop_back();
  graph_.body_of(scope).push_back(item);
  Stage& stage = graph_.stages.back();
  stage.scope = graph_.fields[stage.result].scope = scope;
}

void Builder::name_after(Handle field, Handle other) {
  graph_.fields[field.index].label = graph_.fields[other.index].label;
}

}  // namespace headrace::graph
