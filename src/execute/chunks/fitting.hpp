// Cuts a pass into chunks that fit in memory, and that a model of the lanes finds fastest.
#pragma once

#include <optional>
#include <vector>

#include "execute/chunks/chunk_pass.hpp"

namespace headrace::execute {

/// Three chunks under way keep the three lanes busy. Three more hide the wait for staging.
inline constexpr int kMostSlots = 6;

struct Fit {
  enum class Place {
    at_hand,  // the caller's array
    kept,     // whole on the device, from the first chunk to the last
    ring,     // in the chunk's slot
    scratch,  // shared by the chunks, whose kernels take turns
  };
  struct Buffer {
    Place place;
    std::int64_t bytes;
    /// In the first slot, for those of the ring.
    std::int64_t offset = 0;
  };

  Grid grid;
  int slots;
  /// By value.
  std::vector<Buffer> buffers;
  std::int64_t slot_bytes = 0;
  std::int64_t bytes = 0;
  /// A model's, not a measurement.
  double seconds = 0;

  std::int64_t chunks() const { return graph::volume(grid); }
};

/// From a few chunks of each grid, so it may be too hopeful.
std::optional<Fit> estimate_fit(const ChunkedFrame& problem, const ChunkPass& pass,
                                std::int64_t limit);
/// From all the chunks.
std::optional<Fit> find_fit(const ChunkedFrame& problem, const ChunkPass& pass, std::int64_t limit);
/// The model's time for the pass as one chunk.
double unchunked_seconds(const ChunkedFrame& problem, const ChunkPass& pass);
/// That of the smallest limit at which `find_fit` gives one.
Fit smallest_fit(const ChunkedFrame& problem, const ChunkPass& pass);

/// Whether the sink may be the same array as the source: no chunk then uploads what an earlier one
/// has overwritten.
bool may_overwrite(const ChunkedFrame& problem, const ChunkPass& pass, const Fit& fit,
                   graph::FieldId source, graph::FieldId sink);
/// Whether no two chunks complete the same element of a sink.
bool writes_once(const ChunkedFrame& problem, const ChunkPass& pass, const Fit& fit,
                 graph::FieldId sink);

}  // namespace headrace::execute
