// One pass of a CPU tile: a node, with those folded into it, over a few rows.
#pragma once

#include "emit/function.hpp"

namespace headrace::kinds {

/// The cells from one index to the next in a ring.
std::int64_t ring_pitch(const plan::Layout& layout, int axis);

/// A function, and the rings that it reads: each one's node, and the rows by which it looks up.
struct RingPass {
  std::string name;
  std::vector<std::pair<int, int>> rings{};
};

/// It takes the arguments, a region, the task's first column, the node's step, its own ring, a
/// `Prefetch`, and those rings. One copy serves every fused step.
RingPass define_pass(emit::Unit& unit, int node);

/// Moves rows between a buffer and a ring. It takes the buffer, a region, the task's first
/// column and the ring.
std::string define_ring_copy(emit::Unit& unit, int port, bool into_ring);

}  // namespace headrace::kinds
