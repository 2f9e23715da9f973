// Launches that run chunk by chunk, between fields that are kept whole outside the chunks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "execute/chunks/group_regions.hpp"

namespace headrace::execute {

/// A frame of one run.
struct ChunkedFrame {
  const graph::Graph& graph;
  const plan::Schedule& schedule;
  const graph::Sizes& sizes;
  const plan::Machine& machine;
  /// By field: kernels can use the caller's array where it is.
  std::vector<bool> at_hand;
  /// Each input with the output that is the same array.
  std::vector<std::pair<graph::FieldId, graph::FieldId>> overwritten;
  /// The host copies what crosses the link.
  bool staged;
  /// The caller's arrays that are stores.
  std::vector<graph::FieldId> stored{};
  /// Chunks and spills share the host's memory.
  bool chunks_on_host = false;
  /// The spills will be on disk.
  bool pages_spills = false;
  /// By group: the model's time for all of its domain, once that was asked for.
  mutable std::map<int, double> group_seconds{};

  bool is_stored(graph::FieldId field) const { return std::ranges::count(stored, field) > 0; }
};

/// How many chunks there are along each axis. Each group cuts its own domain so.
using Grid = Extents;

/// What one chunk of a pass does.
struct Footprint {
  /// By launch.
  std::vector<Slab> slabs;
  /// By value: what its buffer holds, and what the chunk completes of a sink.
  std::vector<Box> held;
  std::vector<Box> completed;
};

class ChunkPass {
 public:
  /// All chunks write to a `trace`, of which the pass holds the rows of its own steps.
  enum class Role { source, temporary, sink, trace };

  /// A field as it is at one step.
  struct Value {
    graph::FieldId field;
    Role role;
    std::size_t first_use;
    std::size_t last_use;
    /// Of a sink, in a pass of outputs: all that is wanted of it.
    std::optional<Box> window{};
  };

  struct Launch {
    int group;
    std::int64_t step;
    GroupRegions regions;
    /// By port; none where it is neither read nor written.
    std::vector<int> values;
  };

  /// Groups of one body, in order. What anything else needs of their results is a sink.
  static ChunkPass of_groups(const ChunkedFrame& problem, std::span<const int> groups);
  /// Steps of a loop whose body holds only groups, from the `current` fields to the `next` ones.
  static ChunkPass of_steps(const ChunkedFrame& problem, graph::LoopId id, std::int64_t steps);
  /// The whole graph, with its loops unrolled. It computes nothing until outputs have windows.
  static ChunkPass of_outputs(const ChunkedFrame& problem);
  void set_window(graph::FieldId output, const Box& window);

  const std::vector<Value>& values() const { return values_; }
  std::int64_t steps() const { return steps_; }
  const std::vector<Launch>& launches() const { return launches_; }
  /// The value with this role and field, if any.
  int find(Role role, graph::FieldId field) const;

  /// Finer grids would have empty chunks.
  Grid finest_grid() const;
  /// Chunks are numbered in C order. Each computes its share of the sinks, and all that it needs
  /// of the rest.
  void trace(const Grid& grid, std::int64_t chunk, Footprint& footprint) const;

 private:
  void add(const ChunkedFrame& problem, int group, std::int64_t step, std::vector<int>& value_of);
  void add_steps(const ChunkedFrame& problem, graph::LoopId id, std::int64_t steps,
                 std::vector<int>& value_of);
  void add_loop(const ChunkedFrame& problem, graph::LoopId id, std::vector<int>& value_of);
  bool must_cover_domain(const Launch& launch) const;
  Slab own_share(const Launch& launch, const Grid& grid, std::int64_t chunk,
                 Footprint& footprint) const;

  std::vector<Value> values_;
  std::vector<Launch> launches_;
  std::int64_t steps_ = 1;
  /// In a pass of outputs: their values, by field.
  std::vector<int> outputs_;
};

}  // namespace headrace::execute
