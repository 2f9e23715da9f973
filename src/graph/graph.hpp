// A pipeline as plain data. Ids index the vectors of `Graph`, and a field's sources come before it.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <headrace/pipeline.hpp>

#include "graph/axis_order.hpp"
#include "graph/expression.hpp"
#include "graph/region.hpp"
#include "graph/types.hpp"

namespace headrace::formula {
struct Formula;
}

namespace headrace::graph {

using FieldId = int;
using StageId = int;
using LoopId = int;
inline constexpr int kNone = -1;

using detail::ReadKind;

/// Where a read is anchored along one axis of its source.
struct AxisMap {
  /// The stage's axis that it moves with, if any.
  int follows = kNone;
  /// Where the map is not made of constants, its place in `Graph::maps` and `Sizes::maps`.
  int variable = kNone;
  IndexMap constant{0, 0, 1};
};

struct VariableMap {
  StageId stage;
  ExpressionPtr scale;
  ExpressionPtr offset;
  ExpressionPtr divisor;
};

struct Read {
  ReadKind kind = ReadKind::window;
  FieldId source = kNone;
  PerAxis<AxisWindow> window{};
  /// Empty where the whole window may be read.
  std::vector<PerAxis<int>> taps{};
  /// The value beyond a constant edge.
  std::vector<std::byte> fill{};
  /// By the source's axes. Empty for a plain read, which is anchored at the element's own place.
  std::optional<PerAxis<AxisMap>> maps{};
  /// For a read with maps, the extents that it gives the stage; null where it gives none.
  PerAxis<ExpressionPtr> extents{};
  bool takes_offsets = true;
  /// In a sweep: which result of the element before it gives. The first of a line gets the source.
  int carry = kNone;

  bool has_source() const { return source != kNone; }
  bool plain() const { return has_source() && !maps; }
  bool pointwise() const;
  /// For each element. A guess, for a whole read.
  std::int64_t tap_count() const;
  AxisMap map_of(int axis) const { return maps ? (*maps)[axis] : AxisMap{axis, kNone, {}}; }
};

/// What a stage does with the value that it finds at each element of its domain. Reductions, scans,
/// histograms and emits are short chains of these, whose order of operations no plan changes.
enum class Op {
  map,            // stores it
  fold,           // folds each `length` values along `axis` into one; with no axis, each cell
  scan,           // scans each `length` along `axis`, going on from the total before in `aux`
  histogram,      // counts it in a row of bins; each row takes an equal share of the domain
  count_emitted,  // adds it to a count; each count takes an equal share of the domain
  write_emitted,  // writes the items of each share, which end at the counts in `aux`
  record,         // stores it in the step's row, if it is at one of the points in `aux`
  scatter,        // as a histogram, but it is a bin and a number, which the operator adds to that
  sweep,          // stores it, and hands it to the next element along `axis`
  inject,         // stores it, plus its second read's elements at the points in `aux`
  snapshot,       // stores it in the next slice of a series
  index,          // sorts the points in `aux` into a table, which then stands for them
};

/// The size of a table of points, in 64-bit words. An `index` has room for two.
inline constexpr int kTableHeadWords = 16;
inline constexpr int kTableWordsOfPoint = 3;

struct Stage {
  std::string name;
  Op op = Op::map;
  /// Null for a copy of the one read. For a fold, a scan or a scatter, the operator.
  const Type* functor_type = nullptr;
  std::vector<std::byte> functor{};
  int functor_param = kNone;
  /// What the functor was printed from, unless it is opaque.
  std::shared_ptr<const formula::Formula> formula{};
  /// What a run says if that formula's requirement is not met.
  std::string refusal{};
  detail::Interpret interpret = nullptr;
  detail::Accumulate accumulate = nullptr;
  std::vector<Read> reads{};
  std::optional<std::vector<ExpressionPtr>> shape{};
  FieldId result = kNone;
  /// A field with the extents over which the stage runs; for a map, its result.
  FieldId domain = kNone;
  LoopId scope = kNone;

  int axis = kX;
  ExpressionPtr length{};
  /// A sweep begins at the last element of each line.
  bool reverse = false;
  FieldId aux = kNone;
  /// A scalar that a kernel raises to report an overflow, or a point or an index that lies outside.
  FieldId error_flag = kNone;
  /// It passes over part of its domain, so nothing else can be stored on its way.
  bool skips = false;
  /// The result of the stage with which plans name it. The two are neighbours, in one group.
  FieldId owner = kNone;
  /// It copies one carry's `current` to a `next`, which a change of buffers could do instead.
  bool hands_on = false;
  /// The field in which its points lie, and how many of them stand for each of the user's.
  FieldId bounds = kNone;
  int corners = 1;
  /// A pass has added it, and it has a group of its own that no plan lists.
  bool is_hidden = false;
  /// It is within an `until`, so a launch may leave out the frames that have stopped.
  bool skips_frames = false;

  // What the rest of the library may ask of an operation.

  /// It stores each value at its own place.
  bool is_map() const { return op == Op::map || injects(); }
  bool is_copy() const { return op == Op::map && functor_type == nullptr; }
  bool injects() const { return op == Op::inject; }
  /// Whatever computes its source does its work too.
  bool records() const { return op == Op::record; }
  /// It is in no group, and its result grows with each step of a loop.
  bool observes() const { return records() || op == Op::snapshot; }
  bool is_named_in_plans() const { return !observes() && !is_hidden && owner == kNone; }
  /// It takes segments of lines along `axis`.
  bool has_lines() const { return (op == Op::fold || op == Op::scan || sweeps()) && axis != kNone; }
  /// Its one segment is the whole line.
  bool sweeps() const { return op == Op::sweep; }
  bool scatters() const { return op == Op::scatter; }
  /// Its shares are those of `cell_of`, for its `length`.
  bool has_cells() const { return axis == kNone; }
  /// It takes shares of its domain, in C order.
  bool has_runs() const { return !is_map() && !observes() && !has_lines(); }
  /// Its result has an element for each of its domain.
  bool keeps_extents() const { return is_map() || op == Op::scan || sweeps(); }
  /// Its shares write to one list, at places that depend on the values.
  bool appends() const { return op == Op::write_emitted; }
  /// With runs: the axis of its result that counts the shares.
  int share_axis() const { return op == Op::histogram || scatters() || op == Op::index ? kY : kX; }

  /// Whether the values come from the functor; else they are those of the one read.
  bool calls_functor() const {
    return functor_type != nullptr && op != Op::fold && op != Op::scan && !scatters() && !injects();
  }
};

/// One field that a loop carries: its value before the loop, as a step sees it, as a step leaves
/// it, and after the loop. `next` is computed in the body, and is no other carry's `next`.
struct Carry {
  FieldId initial = kNone;
  FieldId current = kNone;
  FieldId next = kNone;
  FieldId result = kNone;
};

/// A stage or a loop.
struct Item {
  StageId stage = kNone;
  LoopId loop = kNone;
};

struct Loop {
  ExpressionPtr steps;
  LoopId parent = kNone;
  std::vector<Carry> carries{};
  std::vector<Item> body{};
  /// A loop with a flag runs until it is set. Its body opens with a loop that takes the next few of
  /// its `steps`; what follows sees the number taken so far as its step.
  FieldId flag = kNone;
  /// A watch is a scope that carries nothing, and is in no body. It runs once after every `steps`
  /// steps of its parent, and ends with a snapshot into `series`. That waits in `outbox` on its way
  /// to the host.
  std::vector<LoopId> watches{};
  FieldId series = kNone;
  FieldId outbox = kNone;
};

struct Field {
  /// For messages, as in "stage 'Blur'".
  std::string label;
  const Type* type = nullptr;
  int rank = 0;
  /// The loop in whose body it exists.
  LoopId scope = kNone;
  StageId stage = kNone;
  /// For the `current` and `result` of a carry.
  FieldId initial = kNone;
  /// Fields of one domain have equal extents in every run.
  int domain = 0;
  std::vector<Item> readers{};
  /// An output, the `next` of a carry, or a flag.
  bool exported = false;
  /// Along which the elements of an input are adjacent.
  int inner_axis = kX;
  /// Of an input: a bit for each axis, from its first, that is promised to have one element.
  unsigned unit_axes = 0;
};

struct Port {
  std::string name;
  FieldId field = kNone;
};

struct Parameter {
  std::string name;
  detail::Value default_value;
};

struct Sizes;

/// What each run works out on the host, once it knows its parameters and extents.
struct Derivation {
  using Parameters = std::span<const detail::Value* const>;

  /// The parameter that it gives, in place of the caller. With none, it only checks the run.
  int param = kNone;
  /// Overwrites the parameter's bytes, or throws to refuse the run.
  std::function<void(const Sizes&, Parameters, std::span<std::byte>)> compute{};
};

struct Graph {
  std::vector<Field> fields;
  std::vector<Stage> stages;
  std::vector<Loop> loops;
  /// What runs, in order: stages that no output needs are in no body.
  std::vector<Item> body;
  std::vector<Port> inputs;
  /// Each is computed, and no two are the same field.
  std::vector<Port> outputs;
  std::vector<Parameter> params;
  std::vector<Derivation> derivations;
  std::vector<VariableMap> maps;
  /// The stages that run and have an error flag.
  std::vector<StageId> flagged;
  /// Their error flags.
  std::vector<FieldId> flags;
  /// The user has declared that an extra axis is a batch.
  bool batched = false;
  /// A run also compiles the kernels that any other number of steps would launch.
  bool takes_any_steps = false;
  /// Functors that stored plans know by another type.
  std::map<const Type*, const Type*> stored_types;
  /// After the passes: the graph as it was built.
  std::shared_ptr<const Graph> written;
  /// The names of its stages whose work others have taken over, with those others'.
  std::map<std::string, std::string> merged;
  /// With another order of axes: the graph before, whose axes are those that functors know.
  AxisOrder order;
  std::shared_ptr<const Graph> unordered;

  const Graph& as_written() const { return written ? *written : *this; }
  const Field& result_of(StageId stage) const { return fields[stages[stage].result]; }
  const std::string& label_of(const Stage& stage) const { return fields[stage.result].label; }
  const Field& domain_of(StageId stage) const { return fields[stages[stage].domain]; }
  /// Whether a stage with lines gives one element for each, and so loses that axis.
  bool drops_axis(StageId stage) const {
    return stages[stage].has_lines() && result_of(stage).rank < domain_of(stage).rank;
  }
  const std::vector<Item>& body_of(LoopId scope) const {
    return scope == kNone ? body : loops[scope].body;
  }
  std::vector<Item>& body_of(LoopId scope) { return scope == kNone ? body : loops[scope].body; }
  /// Whether a loop takes the steps between two tests of its parent's flag.
  bool is_period(LoopId loop) const { return loop > 0 && loops[loop - 1].flag != kNone; }
  /// That loop, for a parent with a flag.
  static LoopId period_of(LoopId until) { return until + 1; }
  bool is_watch(LoopId loop) const { return loop != kNone && loops[loop].carries.empty(); }
  /// The field of which a watch takes snapshots.
  FieldId watched_by(LoopId watch) const {
    return stages[fields[loops[watch].series].stage].domain;
  }
  /// In an `until`: the zeros that stand for a snapshot which is not taken.
  FieldId blank_of(LoopId watch) const { return stages[fields[loops[watch].series].stage].aux; }
  /// The loop that counts a scope's steps: itself, unless it is an `until`'s period.
  LoopId counter_of(LoopId loop) const { return is_period(loop) ? loops[loop].parent : loop; }
  /// The stages that record a field.
  std::vector<StageId> records_of(FieldId field) const;
  /// Whether it is the result of a record or a snapshot.
  bool is_series(FieldId field) const {
    return fields[field].stage != kNone && stages[fields[field].stage].observes();
  }
  /// Whether it is a series that only the caller gets, so that no device has to hold it.
  bool only_leaves(FieldId field) const;
  bool is_read_by_loop(FieldId field) const;
  /// These stages and those that they own, in rising order.
  std::vector<StageId> with_owned(std::span<const StageId> named) const;
  /// Adds a stage and its result, but puts it in no body.
  StageId add_stage(Stage stage, Field result);
  /// The fields that `item` reads and does not itself compute.
  std::vector<FieldId> sources_of(Item item) const;
  std::vector<FieldId> results_of(Item item) const;
  /// The outputs, or the `next` fields and the flag of a loop.
  std::vector<FieldId> exports_of(LoopId scope) const;
};

}  // namespace headrace::graph
