// Covers a run of neighbours with equal blocks, each of which can be read like a source.
#pragma once

#include <vector>

#include <headrace/reads.hpp>

namespace headrace::formula {

struct Tiling {
  /// In the place of a block: one neighbour by itself.
  static constexpr int kSingle = -1;
  struct Piece {
    int block;
    int offset;
  };

  /// Their offsets from an element.
  std::vector<Bounds> blocks;
  std::vector<Piece> pieces;
};

/// That with the fewest terms, of a run that includes 0. It may have no blocks.
Tiling best_tiling(Bounds run, Edge edge);

}  // namespace headrace::formula
