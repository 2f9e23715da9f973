// Where a group's values live under a config: threads, frames, scratch slots and registers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "plan/fusion.hpp"
#include "plan/plan.hpp"

namespace headrace::plan {

inline constexpr int kWarpSize = 32;

class KernelKind;

/// What a marching lane keeps of one node.
struct Line {
  int slices = 1;
  /// The columns beyond the lane's own, and the rows for which they are fetched.
  Halo sides = kNoHalo;
  /// The rows about each of its own that are read.
  graph::Interval rim{0, 1};
  /// The ages of the slices in which other rows or columns are read. They are fetched at the first.
  graph::Interval side_ages{};
  /// Where its rows pass from warp to warp, in the scratch area.
  std::int64_t slot = 0;
  /// For a node that just one read sees through a window: that node, and which of its reads.
  int only_reader = kNone;
  int only_read = kNone;
};

/// At the ends of a task along one axis, the elements that only feed the others.
struct Margin {
  int before = 0;
  int after = 0;
};

/// A port that a direct task copies to scratch memory.
struct Table {
  int port = kNone;
  std::int64_t element_bytes = 0;
  std::int64_t offset = 0;
};

/// An inlined stage that a CPU task computes once, into the scratch area at `slot`.
struct Staged {
  int inlined;
  /// Its reader is a node, or else an inlined stage that is staged too.
  int node;
  int parent;
  int read;
  std::int64_t slot;
  graph::Extents frame;
};

struct Layout {
  const KernelKind* kind = nullptr;
  /// Why the config does not suit the group; empty if it does.
  std::string obstacle{};
  int threads = 1;
  /// That a GPU's block takes side by side.
  int tasks_in_block = 1;
  std::int64_t scratch_bytes = 0;
  /// A task is `depth` of these, along its kind's `depth_axis`.
  graph::Extents tile = graph::kUnitExtents;
  std::vector<Table> tables{};
  /// Tile: a task with its halo, the threads along each axis, and each node's scratch offset.
  graph::Extents frame = graph::kUnitExtents;
  graph::Extents places = graph::kUnitExtents;
  std::vector<std::int64_t> slots{};
  /// On a GPU, by node: where a load across its array's rows is transposed; `kNone` for others.
  std::vector<std::int64_t> transposed{};
  /// On a CPU. Tile: the rows that each node keeps; 0 if it is folded into its only reader.
  std::vector<int> rings{};
  std::vector<Staged> staged{};
  /// March and planes.
  std::vector<Line> lines{};
  graph::PerAxis<Margin> margins{};
  /// On a GPU: the words that a thread keeps, by which a kernel that spills is made smaller.
  std::int64_t live_words = 0;
  /// A guess at what the compiler makes of them, and its own report if that is known.
  std::int64_t registers = 0;
  int reported_registers = 0;
  /// Whether a kernel sees to its group's points, leaves them to a second, or is that one.
  enum class Points { included, left_out, alone } points = Points::included;
};

/// 32-bit registers that hold one element.
inline std::int64_t words_of(const graph::Type& type) {
  return static_cast<std::int64_t>(type.size / std::min<std::size_t>(type.alignment, 4));
}

/// That each thread of a GPU's block may have. Each of four schedulers has a quarter of them.
inline std::int64_t most_registers(int threads) {
  return std::min<std::int64_t>(16384 / kWarpSize / graph::ceil_div(threads, 4 * kWarpSize) / 8 * 8,
                                255);
}

/// A task's extents, without its halo.
graph::Extents task_extents(const Group& group, const KernelConfig& config, const Layout& layout);
std::int64_t tasks_along(int axis, const Group& group, const KernelConfig& config,
                         const Layout& layout, const graph::Extents& extents);

Layout lay_out(const graph::Graph& graph, const Group& group, const KernelConfig& config,
               const Machine& machine);

}  // namespace headrace::plan
