// A pipeline as plain data. Ids index the vectors of `Graph`, and a field's sources come before it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <headrace/pipeline.hpp>

#include "graph/expression.hpp"
#include "graph/region.hpp"
#include "graph/types.hpp"

namespace headrace::graph {

using FieldId = int;
using StageId = int;
using LoopId = int;
inline constexpr int kNone = -1;

using detail::ReadKind;

struct Read {
  ReadKind kind = ReadKind::window;
  FieldId source = kNone;
  PerAxis<AxisWindow> window{};
  /// Empty where the whole window may be read.
  std::vector<PerAxis<int>> taps{};
  /// The value beyond a constant edge.
  std::vector<std::byte> fill{};

  bool has_source() const { return source != kNone; }
  bool pointwise() const;
  std::int64_t tap_count() const;
};

struct Stage {
  std::string name;
  /// Null for a copy of the one read.
  const Type* functor_type = nullptr;
  std::vector<std::byte> functor{};
  int functor_param = kNone;
  detail::Interpret interpret = nullptr;
  std::vector<Read> reads{};
  std::optional<std::vector<ExpressionPtr>> shape{};
  FieldId result = kNone;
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
  /// An output, or the `next` of a carry.
  bool exported = false;
};

struct Port {
  std::string name;
  FieldId field = kNone;
};

struct Parameter {
  std::string name;
  detail::Value default_value;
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

  const Field& result_of(StageId stage) const { return fields[stages[stage].result]; }
  const std::vector<Item>& body_of(LoopId scope) const {
    return scope == kNone ? body : loops[scope].body;
  }
  /// The fields that `item` reads and does not itself compute.
  std::vector<FieldId> sources_of(Item item) const;
  std::vector<FieldId> results_of(Item item) const;
  /// The outputs, or the `next` fields of a loop.
  std::vector<FieldId> exports_of(LoopId scope) const;
};

}  // namespace headrace::graph
