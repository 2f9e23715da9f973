#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/graph.hpp"

namespace headrace::graph {

/// Grows a graph, checking each addition. One that is refused leaves the graph usable.
class Builder {
 public:
  using Handle = detail::Handle;
  using Handles = std::vector<Handle>;
  using LoopBody = std::function<Handles(const Handles&)>;
  /// Is called in a loop's scope, with what its body has given.
  using Observer = std::function<void(const Handles&)>;

  Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  /// The builder that made a field or a parameter. Throws, naming `user`, if it is gone.
  static Builder& of(Handle handle, std::string_view user);
  std::uint64_t id() const { return id_; }

  /// Messages about the stages added from now on name this place, such as "blur.py:7".
  void set_origin(std::string origin) { origin_ = std::move(origin); }

  const std::string& origin() const { return origin_; }
  /// See `Graph::takes_any_steps`.
  void expect_any_steps() { graph_.takes_any_steps = true; }

  void store_as(const Type& functor, const Type& stored) {
    graph_.stored_types[&functor] = &stored;
  }

  Handle add_input(const std::string& name, const Type& type, int rank, unsigned unit_axes = 0);
  Handle add_param(const std::string& name, detail::Value default_value);
  void add_derivation(Derivation derivation) {
    graph_.derivations.push_back(std::move(derivation));
  }
  /// Without a name, a stage takes its functor's.
  Handle add_stage(const detail::StageSpec& spec, const std::string& name = {},
                   std::shared_ptr<const formula::Formula> formula = {});
  Handles add_loop(const ExpressionPtr& steps, const Handles& initial, const LoopBody& body,
                   const Observer& observe = {});
  /// The results end with the number of steps taken.
  Handles add_until(const Size& every, const Size& max_steps, Handles initial, const LoopBody& body,
                    const std::function<Handle(const Handles&)>& test,
                    const Observer& observe = {});
  void add_output(const std::string& name, Handle field);

  /// An `iterate` whose body is being built. An `until` counts once.
  struct OpenLoop {
    LoopId scope;
    ExpressionPtr most_steps;
  };
  /// From the outermost.
  std::vector<OpenLoop> open_loops() const;
  /// A scalar that holds the step of one of those, for the loops within it.
  Handle add_step_of(LoopId scope);

  // In points.cpp. Points are signed integers: arrays, or the rows of a field with two axes. So
  // many `corners` stand for each of the user's. An `until` leaves the rest of a series unwritten.
  Handle add_record(Handle field, Handle points, detail::Origin origin = {}, int corners = 1);
  Handle add_inject(const detail::OperatorSpec& sum, Handle field, Handle points, Handle amounts,
                    int corners);
  /// For an observer alone. In an `until`, `blank` stands for the steps that are not taken.
  Handle add_snapshot(Handle field, const Size& every, std::optional<Handle> blank);
  bool is_in_period() const { return graph_.is_period(scope_); }
  /// Takes the last stage out of the loops on which it does not depend.
  void hoist_last_stage();
  /// See `Stage::refusal`.
  void set_refusal(Handle field, std::string refusal) {
    graph_.stages[graph_.fields[field.index].stage].refusal = std::move(refusal);
  }
  /// Messages then call `field` by the name of `other`.
  void name_after(Handle field, Handle other);
  /// The most steps that the innermost loop takes. Throws, naming `user`, outside any.
  Size loop_steps(std::string_view user) const;

  // In collectives.cpp.
  Handle add_reduce(const detail::OperatorSpec& op, Handle field, const std::vector<int>& axes);
  Handle add_scan(const detail::OperatorSpec& op, Handle field, const std::vector<int>& axes);
  Handle add_histogram(Handle field, const Size& bins, detail::Accumulate add_to_integer);
  /// Folds each of `entries`, which are `Totals` of an int64 and a total, into that one of `bins`.
  /// A negative bin is an `OutsideIndex` if `refuses_outside`, and is otherwise left out.
  Handle add_scatter(const detail::OperatorSpec& op, Handle entries, const Size& bins,
                     bool refuses_outside, detail::Origin origin);
  /// Turns the map that gives `field`, which is a formula, into a sweep. Its first reads take
  /// these of its own results.
  void make_sweep(Handle field, int axis, bool reverse, const std::vector<int>& carries);
  /// Gives the items and their count.
  Handles add_emit(const detail::StageSpec& spec, const Type& item_type, const Size& capacity,
                   const std::string& name = {});

  /// A snapshot, ready for planning.
  Graph finish() const;
  /// All that has been added, whether or not an output needs it.
  const Graph& unfinished() const { return graph_; }
  std::vector<Size> extents_of(FieldId field) const;

  /// These throw, naming `user`, unless a stage that is added now may use what they are given.
  FieldId visible_field(Handle handle, std::string_view user) const;
  void check_expression(const Expression& expression, std::string_view user) const;

 private:
  void require_own(Handle handle, std::string_view user) const;
  void check_loop(const Expression& steps, const Handles& initial) const;
  std::string unused_name(const std::string& base);
  std::string label_of(const std::string& name, detail::Origin origin = {}) const;

  FieldId append_field(Field field);
  FieldId append_stage(Stage stage, const Type& type, int rank, detail::Origin origin = {});
  FieldId append_copy(FieldId source);
  FieldId append_carried(FieldId initial);
  void append_item(Item item) { graph_.body_of(scope_).push_back(item); }
  void close_body(const Handles& next);
  FieldId computed_in_body(FieldId field);
  FieldId append_error_flag();
  bool is_open(LoopId loop) const;
  FieldId copy_into_watch(FieldId field, std::map<FieldId, FieldId>& copies);

  Stage operator_stage(const std::string& name, Op kind, const detail::OperatorSpec& op,
                       FieldId source, int axis, const Size& length);
  FieldId append_fold(const detail::OperatorSpec& op, FieldId source, int axis, const Size& length,
                      std::optional<Size> results, bool skips = false);
  FieldId append_scan(const detail::OperatorSpec& op, FieldId source, int axis, const Size& length,
                      FieldId totals);

  std::uint64_t id_;
  Graph graph_;
  LoopId scope_ = kNone;
  std::string origin_;
  std::map<std::string, int> name_uses_;
  /// The loop whose observer is being called.
  LoopId observed_ = kNone;
};

/// A graph with one output, a copy of its one input.
Graph copy_graph(const Type& type, int rank);

}  // namespace headrace::graph
