// Fuses stages, and steps of them, into one list of nodes with their halos.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.hpp"

namespace headrace::plan {

using graph::kAxes;
using graph::kNone;
using graph::kX;
using graph::kY;
using graph::kZ;

/// Offsets about an element, as the region that a task of that one element would need.
using Halo = graph::Box;
inline constexpr Halo kNoHalo{{{0, 1}, {0, 1}, {0, 1}, {0, 1}}};

/// Where a read finds its source: in a node, in a port's memory, or nowhere for an intrinsic.
struct Operand {
  int node = kNone;
  int port = kNone;
};

/// A load of a port, or one step of a stage.
struct Node {
  const graph::Type* type = nullptr;
  graph::StageId stage = kNone;
  int step = 0;
  /// What it loads, or where it is stored if anything outside the group needs it.
  int port = kNone;
  std::vector<Operand> operands{};
  Halo need = kNoHalo;

  bool is_load() const { return stage == kNone; }
};

/// A field in memory.
struct Port {
  graph::FieldId field = kNone;
  bool written = false;
};

struct Group {
  std::vector<graph::StageId> stages;
  int steps = 1;
  /// At least 1: a scalar is computed as a row of one.
  int rank = 1;
  /// One of its results; all have the same extents.
  graph::FieldId domain = kNone;
  /// Loads first, then each node after its operands.
  std::vector<Node> nodes{};
  std::vector<Port> ports{};
  Halo halo = kNoHalo;
  /// Axes along which a node is read through a wrapped border.
  graph::PerAxis<bool> periodic{};
  /// How often the nodes run, and which loads take which nodes' values in between.
  int repeats = 1;
  std::vector<std::pair<int, int>> carries{};
};

enum class Form {
  direct,    // only pointwise reads are fused; windows read memory
  unrolled,  // every step has its own nodes
  rolled,    // the nodes of one step are repeated, over the halo of all
};

/// Why `stages`, in rising order, cannot form a group; empty if they can.
std::string fusion_obstacle(const graph::Graph& graph, std::span<const graph::StageId> stages,
                            int steps, Form form);

Group fuse(const graph::Graph& graph, std::span<const graph::StageId> stages, int steps, Form form);

/// What a group touches of a port when it computes `box`.
graph::Box port_region(const graph::Graph& graph, const Group& group, int port,
                       const graph::Box& box, std::span<const graph::Extents> extents);

/// "'Blur', 'Sharpen'"
std::string stage_names(const graph::Graph& graph, std::span<const graph::StageId> stages);

}  // namespace headrace::plan
