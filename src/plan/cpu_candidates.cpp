#include "plan/cpu_candidates.hpp"

#include <algorithm>

namespace headrace::plan {

std::vector<Tactic> cpu_tactics(const Group& group, Kind kind) {
  const Tactic base{.kind = kind, .steps = group.steps};
  if (kind == Kind::march) return {};
  if (kind == Kind::collective) return {base};
  std::vector<Tactic> tactics;
  const auto offer = [&](const graph::Extents& extents) {
    Tactic tactic = base;
    tactic.tile.assign(extents.end() - group.rank, extents.end());
    if (std::ranges::min(extents) > 0 && std::ranges::count(tactics, tactic) == 0)
      tactics.push_back(std::move(tactic));
  };
  for (const std::int64_t elements : {1 << 16, 1 << 15, 1 << 14, 1 << 12}) {
    if (group.rank == 1) {
      offer({1, 1, 1, elements});
      continue;
    }
    for (const std::int64_t row : {1024, 512, 256, 64}) {
      const std::int64_t rows = elements / row;
      offer({1, 1, rows, row});
      for (std::int64_t planes = 4; group.rank >= 3 && planes <= 16; planes *= 2)
        offer({1, planes, rows / planes, row});
      for (std::int64_t outer = 2; group.rank == 4 && outer <= 4; outer *= 2)
        offer({outer, outer, rows / outer / outer, row});
    }
  }
  return tactics;
}

}  // namespace headrace::plan
