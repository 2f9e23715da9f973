#include "plan/cpu_candidates.hpp"

#include <algorithm>

namespace headrace::plan {
namespace {

class CpuTactics {
 public:
  CpuTactics(const Group& group, Kind kind)
      : base_{.kind = kind, .steps = group.steps}, rank_(group.rank) {}

  /// Extents beyond the group's rank have to be 1.
  void offer(const graph::Extents& extents) {
    const auto own = extents.end() - rank_;
    if (std::ranges::min(extents) < 1 ||
        std::any_of(extents.begin(), own, [](std::int64_t extent) { return extent > 1; }))
      return;
    Tactic tactic = base_;
    tactic.tile.assign(own, extents.end());
    if (std::ranges::count(offered, tactic) == 0) offered.push_back(std::move(tactic));
  }

  std::vector<Tactic> offered;

 private:
  Tactic base_;
  int rank_;
};

}  // namespace

std::vector<Tactic> cpu_tactics(const Group& group, Kind kind) {
  if (kind == Kind::march) return {};
  if (kind == Kind::collective) return {{.kind = kind, .steps = group.steps}};
  CpuTactics tactics(group, kind);
  if (group.rank == 1) {
    for (const std::int64_t length : {1 << 16, 1 << 14, 1 << 12}) tactics.offer({1, 1, 1, length});
    return tactics.offered;
  }
  for (const std::int64_t row : {4096, 2048, 1024, 512, 256, 64, 16}) {
    for (const auto& [outer, planes] :
         {std::pair{1, 1}, {1, 4}, {1, 8}, {1, 16}, {1, 32}, {4, 4}, {8, 8}}) {
      if (kind == Kind::direct) {
        for (const std::int64_t elements : {1 << 16, 1 << 15, 1 << 13})
          tactics.offer({outer, planes, elements / row / planes / outer, row});
        continue;
      }
      // A tile is what a turn computes; `depth` makes a task of it.
      for (const std::int64_t rows : {1, 2, 4, 8, 16}) {
        if (outer * planes * rows * row <= 1 << 14) tactics.offer({outer, planes, rows, row});
      }
    }
  }
  return tactics.offered;
}

std::vector<int> cpu_depths(const Group& group, const Tactic& tactic, const Workload& workload) {
  if (tactic.kind != Kind::tile || group.rank == 1) return {1};
  const std::int64_t height = std::max<std::int64_t>(workload.extents[kY], 1);
  std::vector<int> depths;
  for (const std::int64_t most : {1024, 512, 256, 128, 64, 16}) {
    const std::int64_t rows = graph::ceil_div(height, graph::ceil_div(height, most));
    depths.push_back(static_cast<int>(graph::ceil_div(rows, tactic.tile[group.rank - 2])));
  }
  depths.erase(std::unique(depths.begin(), depths.end()), depths.end());
  return depths;
}

}  // namespace headrace::plan
