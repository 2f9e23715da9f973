#include <cmath>

#include "kinds/cpu_model.hpp"
#include "kinds/tile/tile.hpp"

namespace headrace::kinds {
namespace {

constexpr double kMaxCpuScratchBytes = 256 << 20;
constexpr double kPassCycles = 120;

std::int64_t bytes_of(const Node& node) { return static_cast<std::int64_t>(node.type->size); }

/// The rows that each node keeps: from the newest that it computes to the oldest that is read.
std::vector<int> ring_rows(const Graph& graph, const Group& group, int tile_rows) {
  std::vector<int> rows(group.nodes.size(), tile_rows);
  std::vector<int> reads(group.nodes.size());
  std::vector<bool> windowed(group.nodes.size());
  for_each_link(graph, group, [&](int reader, int source, const graph::Read& read) {
    const int lead = group.nodes[source].need[kY].end - group.nodes[reader].need[kY].end;
    rows[source] = std::max(rows[source], tile_rows + lead - reach(read.window[kY]).low);
    ++reads[source];
    if (!read.pointwise()) windowed[source] = true;
  });
  std::vector<int> picks(group.nodes.size());
  for (const Node& node : group.nodes) {
    if (picks_result(graph, node)) ++picks[node.operands[0].node];
  }
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Node& node = group.nodes[index];
    const bool is_one_of_several = picks_result(graph, node) && picks[node.operands[0].node] > 1;
    if (node.port == kNone && !windowed[index] && !is_one_of_several && reads[index] > 0 &&
        (reads[index] == 1 || reads[index] == picks[index]))
      rows[index] = 0;
  }
  return rows;
}

class CpuTileModel final : public CpuModel {
 public:
  using CpuModel::CpuModel;

 private:
  bool gathers_from_enlarged() const override { return true; }
  bool has_slow_borders(const Operand& operand) const override { return operand.node == kNone; }

  double cache_cycles() const override {
    const double plain = CpuModel::cache_cycles();
    // The rows of one turn may still pass from node to node in the first level.
    const double rows = layout.tile[kY];
    const double turn = 3 * rows * graph::real_volume(layout.frame) * size_of(group.nodes.back());
    const bool fits_core = 2.0 * layout.scratch_bytes <= machine.scratch_bytes;
    return fits_core && turn <= kFirstLevelBytes ? std::min(plain, 2 + 2 / rows) : plain;
  }

  double node_cycles(int index, const Extents& box) const override {
    const Node& node = group.nodes[index];
    const double computing = loop_cycles(node, box);
    if (layout.rings[index] == 0) return computing;
    const double turns = ceil_div(box[kY], layout.tile[kY]);
    const double vectors = graph::real_volume(box) * size_of(node) / kVectorBytes;
    const double rows = rows_in(box) * kRowCycles;
    const double copy = node.port == kNone ? 0 : turns * kPassCycles / 2 + rows + 1.5 * vectors;
    return copy + vectors * cache_cycles() +
           (node.is_load() ? 0 : turns * kPassCycles + rows + computing);
  }
};

class CpuTile final : public TaskKind {
 public:
  CpuTile()
      : TaskKind({.name = plan::Kind::tile,
                  .form = plan::Form::unrolled,
                  .has_tile = true,
                  .shares_cells = true,
                  .transposes = true}) {}

  KernelConfig most(const Group& group) const override {
    return {.depth = group.rank > 1 ? kMaxNarrow : 1};
  }

  // A tile is what a turn computes; `depth` makes a task of it.
  std::vector<KernelConfig> candidates(const Group& group,
                                       const KernelConfig& base) const override {
    return cpu_tiles(group, base, [](std::int64_t row) {
      std::vector<std::int64_t> heights{1, 2, 4, 8, 16};
      std::erase_if(heights, [&](std::int64_t rows) { return rows * row > 1 << 14; });
      return heights;
    });
  }

  std::vector<int> depths(const Kernel& kernel, const Workload& workload) const override {
    if (kernel.group.rank == 1) return {1};
    const std::int64_t height = std::max<std::int64_t>(workload.extents[kY], 1);
    std::vector<int> depths;
    for (const std::int64_t most : {1024, 512, 256, 128, 64, 16}) {
      const std::int64_t rows = ceil_div(height, ceil_div(height, most));
      depths.push_back(static_cast<int>(ceil_div(rows, kernel.layout.tile[kY])));
    }
    depths.erase(std::unique(depths.begin(), depths.end()), depths.end());
    return depths;
  }

  void lay_out(const Graph& graph, const Group& group, const KernelConfig& /*config*/,
               const Machine& /*machine*/, Layout& layout) const override {
    std::int64_t line = 1;  // cells that fill whole cache lines, of any node
    for (const Node& node : group.nodes)
      line = std::max(line, kCacheLine / (bytes_of(node) & -bytes_of(node)));
    for (int axis = 0; axis < kAxes; ++axis)
      layout.frame[axis] = layout.tile[axis] + group.halo[axis].size() - 1;
    // An odd number of lines keeps rows from sharing cache sets.
    layout.frame[kX] = (ceil_div(layout.frame[kX], line) | 1) * line;
    layout.frame[kY] = 1;
    layout.rings = ring_rows(graph, group, static_cast<int>(layout.tile[kY]));

    double end = 0;
    for (std::size_t index = 0; index < group.nodes.size(); ++index) {
      const std::int64_t bytes = bytes_of(group.nodes[index]);
      // A task's own first column begins a cache line.
      const std::int64_t slot =
          round_up(static_cast<std::int64_t>(end) - group.halo[kX].begin * bytes, kCacheLine);
      layout.slots.push_back(slot);
      if (layout.rings[index] == 0) continue;
      end = slot + graph::real_volume(layout.frame) * layout.rings[index] * bytes;
      if (end > kMaxCpuScratchBytes) {
        layout.obstacle = fmt::format(
            "a tile with its halo needs more than {} bytes of scratch memory", kMaxCpuScratchBytes);
        return;
      }
    }
    layout.scratch_bytes = static_cast<std::int64_t>(end);
  }
  Cost estimate(const Kernel& kernel, const Workload& workload) const override {
    return CpuTileModel(kernel, workload).cost();
  }
  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override {
    write_cpu_tile(f, box, worker);
  }
};

}  // namespace

std::vector<int> nodes_of_pass(const Graph& graph, const Group& group, const Layout& layout,
                               int node) {
  const auto folded_source = [&](int index) {
    const Node& own = group.nodes[index];
    return picks_result(graph, own) && layout.rings[own.operands[0].node] == 0
               ? own.operands[0].node
               : kNone;
  };
  if (layout.rings[node] == 0 || group.nodes[node].is_load()) return {};
  const int source = folded_source(node);
  if (source == kNone) return {node};
  std::vector<int> nodes;
  for (int other = source + 1; other < std::ssize(group.nodes); ++other) {
    if (folded_source(other) == source) nodes.push_back(other);
  }
  return nodes.front() == node ? nodes : std::vector<int>();
}

std::optional<Padding> padding_of(const Graph& graph, const Group& group, int node) {
  std::optional<Padding> padding;
  const graph::Read* first = nullptr;
  bool agree = !group.periodic[kX];
  for_each_link(graph, group, [&](int reader, int source, const graph::Read& read) {
    const auto [low, high, edge, channels] = read.window[kX];
    if (source != node || (low == 0 && high == 0)) return;
    if (first == nullptr) {
      first = &read;
      const auto number = &read - graph.stages[group.nodes[reader].stage].reads.data();
      padding = {{0, 0, edge}, reader, static_cast<int>(number)};
    }
    agree &= edge == padding->window.edge && (edge != Edge::constant || read.fill == first->fill);
    padding->window = {std::min(padding->window.low, low), std::max(padding->window.high, high),
                       edge, channels};
  });
  return agree ? padding : std::nullopt;
}

const KernelKind& cpu_tile() {
  static const auto& kind = *new CpuTile;
  return kind;
}

}  // namespace headrace::kinds
