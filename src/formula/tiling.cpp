#include "formula/tiling.hpp"

#include <algorithm>

namespace headrace::formula {
namespace {

// Beyond a border a block must be what the edge rule makes of it. One about its element is so if
// the field is mirrored or repeats. Otherwise only one that points away from the field is.
Tiling tiling_with(int length, Bounds run, Edge edge) {
  const bool is_centred = edge != Edge::clamp && edge != Edge::constant;
  Tiling tiling;
  tiling.blocks = is_centred ? std::vector<Bounds>{{-length / 2, length / 2}}
                             : std::vector<Bounds>{{1 - length, 0}, {0, length - 1}};
  if (tiling.blocks.front().low < run.low || tiling.blocks.back().high > run.high) return {};
  for (int first = run.low; first <= run.high;) {
    const int last = first + length - 1;
    const int block = last > run.high           ? Tiling::kSingle
                      : is_centred || last <= 0 ? 0
                      : first >= 0              ? 1
                                                : Tiling::kSingle;
    const bool is_single = block == Tiling::kSingle;
    tiling.pieces.push_back({block, is_single ? first : first - tiling.blocks[block].low});
    first += is_single ? 1 : length;
  }
  return tiling;
}

}  // namespace

Tiling best_tiling(Bounds run, Edge edge) {
  const int count = run.high - run.low + 1;
  Tiling best;
  auto fewest = static_cast<std::size_t>(count);
  for (int length = 3; length * length <= 2 * count; length += 2) {
    Tiling tiling = tiling_with(length, run, edge);
    const std::size_t terms = tiling.blocks.size() * length + tiling.pieces.size();
    if (tiling.blocks.empty() || terms >= fewest) continue;
    fewest = terms;
    best = std::move(tiling);
  }
  return best;
}

}  // namespace headrace::formula
