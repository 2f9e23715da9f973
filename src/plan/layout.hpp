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
  /// For a node that just one read sees through a window: that node, and which of its reads.
  int only_reader = kNone;
  int only_read = kNone;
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
  std::int64_t scratch_bytes = 0;
  /// A task is `depth` of these, along its kind's `depth_axis`.
  graph::Extents tile = graph::kUnitExtents;
  std::vector<Table> tables{};
  /// Tile: a task with its halo, the threads along each axis, and each node's scratch offset.
  graph::Extents frame = graph::kUnitExtents;
  graph::Extents places = graph::kUnitExtents;
  std::vector<std::int64_t> slots{};
  /// On a CPU. Tile: the rows that each node keeps; 0 if it is folded into its only reader.
  std::vector<int> rings{};
  std::vector<Staged> staged{};
  /// March: each node's line, the columns that only feed others, and the words a lane keeps.
  std::vector<Line> lines{};
  int left = 0;
  int right = 0;
  std::int64_t live_words = 0;
  /// A guess at what the compiler makes of them.
  std::int64_t registers = 0;
};

/// 32-bit registers that hold one element.
inline std::int64_t words_of(const graph::Type& type) {
  return static_cast<std::int64_t>(type.size / std::min<std::size_t>(type.alignment, 4));
}

/// A task's extents, without its halo.
graph::Extents task_extents(const Group& group, const KernelConfig& config, const Layout& layout);
std::int64_t tasks_along(int axis, const Group& group, const KernelConfig& config,
                         const Layout& layout, const graph::Extents& extents);

Layout lay_out(const graph::Graph& graph, const Group& group, const KernelConfig& config,
               const Machine& machine);

}  // namespace headrace::plan
