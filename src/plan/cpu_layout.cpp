#include "plan/cpu_layout.hpp"

#include "graph/fail.hpp"
#include "plan/arena.hpp"

namespace headrace::plan {
namespace {

constexpr double kMaxCpuFrameCells = 1 << 26;
constexpr std::int64_t kMaxCpuScratchBytes = std::int64_t{256} << 20;
constexpr std::int64_t kCacheLine = 64;

/// A slot is free again once its last reader is done.
void assign_cpu_slots(const Group& group, Layout& layout) {
  const auto count = static_cast<int>(group.nodes.size());
  std::vector<int> done(count);
  for (int node = 0; node < count; ++node) {
    done[node] = node;
    for (const Operand& operand : group.nodes[node].operands) {
      if (operand.node != kNone) done[operand.node] = node;
    }
  }
  Arena arena(kCacheLine);
  for (int node = 0; node < count; ++node) {
    layout.slots.push_back(arena.take(graph::volume(layout.frame) *
                                      static_cast<std::int64_t>(group.nodes[node].type->size)));
    for (int earlier = 0; earlier <= node; ++earlier) {
      if (done[earlier] == node) arena.release(layout.slots[earlier]);
    }
  }
  layout.scratch_bytes = arena.peak();
}

}  // namespace

void lay_out_on_cpu(const graph::Graph& /*graph*/, const Group& group, const Tactic& tactic,
                    Layout& layout) {
  if (tactic.kind != Kind::tile) return;
  double cells = 1;
  for (int axis = 0; axis < kAxes; ++axis) {
    layout.frame[axis] = layout.tile[axis] + group.halo[axis].size() - 1;
    cells *= static_cast<double>(layout.frame[axis]);
  }
  if (cells > kMaxCpuFrameCells) {
    layout.obstacle = "a tile with its halo is too large";
    return;
  }
  // An odd number of 16-element runs keeps rows from sharing cache sets.
  layout.frame[kX] = (graph::ceil_div(layout.frame[kX], 16) | 1) * 16;
  assign_cpu_slots(group, layout);
  if (layout.scratch_bytes > kMaxCpuScratchBytes) {
    layout.obstacle = fmt::format("a tile needs {} bytes of scratch memory; the limit is {}",
                                  layout.scratch_bytes, kMaxCpuScratchBytes);
  }
}

}  // namespace headrace::plan
