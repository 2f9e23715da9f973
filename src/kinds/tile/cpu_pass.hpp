// One pass of a CPU tile: a node or a functor's results, with those folded into them, over a few
// rows.
#pragma once

#include "emit/function.hpp"
#include "kinds/tile/tile.hpp"

namespace headrace::kinds {

/// The cells from one index to the next in a ring.
std::int64_t ring_pitch(const plan::Layout& layout, int axis);

/// A function, and the rings that it reads: each one's node, and the rows by which it looks up.
struct RingPass {
  std::string name;
  std::vector<std::pair<int, int>> rings{};
};

/// It takes the arguments, a region, the task's first column, the nodes' step, a `Prefetch`, their
/// own rings, and those rings. One copy serves every fused step.
RingPass define_pass(emit::Unit& unit, const std::vector<int>& nodes);

/// Fills the columns of a node's ring that are beyond the border. It takes the arguments, a region
/// that ends where the columns that readers need do, the task's first column and the ring.
std::string define_padding(emit::Unit& unit, int node, const Padding& padding);

/// Moves rows between a buffer and a ring. It takes the buffer, a region, the task's first
/// column and the ring.
std::string define_ring_copy(emit::Unit& unit, int port, bool into_ring);

}  // namespace headrace::kinds
