#include "execute/tasks/halo_exchanges.hpp"

#include <algorithm>

namespace headrace::execute {
namespace {

constexpr std::int64_t kMostWords = 1 << 24;

/// Of one slot; 0 if the member cannot halo exchange.
std::int64_t words_of(const Member& member, const plan::Fused& fused) {
  if (fused.group.repeats == 1 || member.grid.size() == 0) return 0;
  std::int64_t cells = 1;
  for (int axis = 0; axis < graph::kAxes; ++axis) {
    const graph::Interval halo = fused.group.halo[axis];
    const auto& cuts = member.grid.cuts[axis];
    if (halo.begin != 1 - halo.end || cuts.front().size() > fused.layout.tile[axis]) return 0;
    cells *= cuts.back().end;
  }
  std::int64_t words = 0;
  for (const auto& [to, from] : fused.group.carries)
    words += kernels::exchange_words(static_cast<int>(fused.group.nodes[to].type->size));
  return 2 * words * cells;
}

}  // namespace

std::int64_t place_exchanges(const TaskGraph& tasks, std::span<const plan::Fused> groups,
                             const BlockPools& pools, std::span<kernels::TaskNode> nodes) {
  std::int64_t total = 0;
  for (std::size_t index = 0; index < tasks.members.size(); ++index) {
    const Member& member = tasks.members[index];
    if (pools.pools[pools.of_member[index]].dealt == 0 ||
        std::ranges::count(tasks.members, member.phase, &Member::phase) > 1)
      continue;
    const std::int64_t words = words_of(member, groups[index]) * tasks.slots;
    if (words == 0 || total + words > kMostWords) continue;
    for (kernels::TaskNode& node : nodes.subspan(member.first_node, member.grid.size()))
      node.exchange = static_cast<unsigned>(total) + 1;
    total += words;
  }
  return total;
}

}  // namespace headrace::execute
