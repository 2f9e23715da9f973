// Fuses stages, and steps of them, into one list of nodes with their halos.
#pragma once

#include <optional>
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

/// Where a read finds its source: in a node, in a port's memory, or nowhere for an intrinsic. An
/// inlined source is computed for each read, and its port only tells its extents.
struct Operand {
  int node = kNone;
  int port = kNone;
  int inlined = kNone;
};

/// An injection into a node's values, or a record of them. `table` is the port of its points.
struct Mark {
  graph::StageId stage = kNone;
  int table = kNone;
  /// Where the amounts come from, or the port of the trace.
  Operand list{};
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
  /// Its own injection, if it is one, and then its records. Otherwise an injection is a copy.
  std::vector<Mark> marks{};

  bool is_load() const { return stage == kNone; }
};

/// A `traced` field is written at scattered places of each step's row.
enum class Role { read, written, extents, error_flag, traced };

/// A field in memory.
struct Port {
  graph::FieldId field = kNone;
  Role role = Role::read;
};

/// The stage, other than a map, that takes the values of a group's last node, and its ports.
struct Collector {
  graph::StageId stage = kNone;
  int result = kNone;
  int aux = kNone;
  int error_flag = kNone;
  int bounds = kNone;
};

/// An inlined stage that is stored too. Each element of the group's domain owns a patch of `scale`,
/// and the last along an axis owns all that is left.
struct Finer {
  int inlined = kNone;
  int port = kNone;
  graph::Extents scale = graph::kUnitExtents;
};

struct Group {
  std::vector<graph::StageId> stages;
  int steps = 1;
  /// At least 1: a scalar is computed as a row of one.
  int rank = 1;
  /// A field with the extents over which its nodes run.
  graph::FieldId domain = kNone;
  /// Loads first, then each node after its operands.
  std::vector<Node> nodes{};
  /// Stages that are computed wherever they are read, each after those that it reads.
  std::vector<Node> inlined{};
  std::vector<Finer> finer{};
  /// The maps that follow a scan. Its first node stands for the scan's own value.
  std::vector<Node> epilogue{};
  std::vector<Port> ports{};
  /// The ports from here on serve only marks, which assume nothing of their layout.
  int mark_ports = 0;
  Collector collector{};
  Halo halo = kNoHalo;
  /// Axes along which a node is read through a wrapped border.
  graph::PerAxis<bool> periodic{};
  /// How often the nodes run, and which loads take which nodes' values in between.
  int repeats = 1;
  std::vector<std::pair<int, int>> carries{};

  /// Whether a read of any element computes an inlined stage. A mark's reads are rare.
  bool inlines() const;
  graph::FieldId collected() const { return ports[collector.result].field; }
};

enum class Form {
  direct,    // only pointwise reads are fused; windows read memory
  patches,   // the same, and it can store finer stages
  unrolled,  // every step has its own nodes
  rolled,    // the nodes of one step are repeated, over the halo of all
};

/// The window's extents, if the windows of a stage's elements cover the source side by side.
std::optional<graph::Extents> tiling_of(const graph::Graph& graph, graph::StageId stage,
                                        const graph::Read& read);

/// Of the array that a node loads; the last for any other node.
int inner_axis_of(const graph::Graph& graph, const Group& group, const Node& node);

/// Whether a window can be read from memory in 16-byte words, also at the border.
bool fills_words(const graph::Graph& graph, const graph::Read& read);

/// The stage that decides a group's kind: its scan, or else its last.
const graph::Stage& closing_stage(const graph::Graph& graph,
                                  std::span<const graph::StageId> stages);

/// Why `stages`, in rising order, cannot form a group; empty if they can.
std::string fusion_obstacle(const graph::Graph& graph, std::span<const graph::StageId> stages,
                            int steps, Form form);

Group fuse(const graph::Graph& graph, std::span<const graph::StageId> stages, int steps, Form form);

/// Whether a node only picks one of the several results of another.
bool picks_result(const graph::Graph& graph, const Node& node);

/// How many functors one element of a group calls, those inlined in others included.
std::int64_t calls_per_element(const graph::Graph& graph, const Group& group);

/// As a plan lists them.
std::vector<std::string> names_of(const graph::Graph& graph,
                                  std::span<const graph::StageId> stages);
/// "'Blur', 'Sharpen'"
std::string stage_names(const graph::Graph& graph, std::span<const graph::StageId> stages);

/// Whether a rotation of its loop's buffers does all its work.
bool only_hands_on(const graph::Graph& graph, const Group& group);
/// What such a group counts for in a plan's price. Chunks still launch it, so its config matters.
inline constexpr double kShareOfRotation = 1e-6;

}  // namespace headrace::plan
