#include "kinds/march/march.hpp"

namespace headrace::kinds {
namespace {

// Past these a marching kernel takes minutes to compile, and runs from memory instead of registers.
constexpr std::int64_t kMaxLiveWords = 1024;
constexpr std::int64_t kMaxRegisterWindow = 343;
constexpr std::int64_t kMaxUnrolledCalls = 8192;

/// The rows at which a read looks sideways.
graph::AxisWindow sideways_rows(const graph::Read& read) {
  if (read.taps.empty()) return reach(read.window[kY]);
  graph::AxisWindow rows{0, 0, read.window[kY].edge};
  for (const auto& tap : read.taps) {
    if (tap[kX] == 0) continue;
    rows.low = std::min(rows.low, tap[kY]);
    rows.high = std::max(rows.high, tap[kY]);
  }
  return reach(rows);
}

}  // namespace

void lay_out_march(const Graph& graph, const Group& group, const KernelConfig& config,
                   Layout& layout) {
  const int along = graph::first_axis(group.rank);
  layout.threads = config.warps * kWarpSize;
  layout.left = static_cast<int>(round_up(-group.halo[kX].begin, config.width));
  layout.right = static_cast<int>(round_up(group.halo[kX].end - 1, config.width));
  layout.tile[kY] = config.rows;
  layout.tile[along] = 1;
  layout.tile[kX] = kWarpSize * config.width - layout.left - layout.right;
  if (layout.tile[kX] <= 0) layout.obstacle = "the halo is wider than a warp's strip";

  layout.lines.resize(group.nodes.size());
  std::vector<int> windows(group.nodes.size());
  for_each_link(graph, group, [&](int reader, int source, const graph::Read& read) {
    const plan::Halo& need = group.nodes[reader].need;
    plan::Line& line = layout.lines[source];
    if (!read.pointwise()) {
      line.only_reader = ++windows[source] == 1 ? reader : kNone;
      line.only_read = &read - graph.stages[group.nodes[reader].stage].reads.data();
    }
    const auto lag = static_cast<int>(group.nodes[source].need[along].end - need[along].end);
    line.slices = std::max(line.slices, lag - reach(read.window[along]).low + 1);
    const graph::Interval columns = footprint({0, 1}, {}, reach(read.window[kX]));
    line.sides[kX] = hull(line.sides[kX], columns);
    if (group.rank == 3 && columns.size() > 1)
      line.sides[kY] = hull(line.sides[kY], footprint(need[kY], {}, sideways_rows(read)));
    std::int64_t cells = 1;
    for (const auto& axis : read.window) cells *= reach(axis).high - reach(axis).low + 1;
    if (cells > kMaxRegisterWindow) layout.obstacle = "a window is too large for registers";
  });

  std::int64_t calls = 0;
  std::int64_t temporaries = 1;
  for (std::size_t index = 0; index < group.nodes.size(); ++index) {
    const Node& node = group.nodes[index];
    const plan::Line& line = layout.lines[index];
    const std::int64_t rows = march_rows(group, node, config);
    const std::int64_t columns = config.width + line.sides[kX].size() - 1;
    layout.live_words += (line.slices - 1) * rows * columns * words_of(*node.type);
    if (node.is_load()) {
      const auto row_bytes = config.width * static_cast<std::int64_t>(node.type->size);
      layout.live_words += config.prefetch * rows * ceil_div(row_bytes, 4);
    }
    if (node.type->size >= 4) temporaries = std::max(temporaries, 8 * words_of(*node.type));
    calls += rows * config.width * config.unroll;
  }
  layout.registers = round_up(layout.live_words + 48 + temporaries * config.width * config.rows, 8);
  if (layout.live_words > kMaxLiveWords) {
    layout.obstacle = fmt::format("a lane would keep {} words; the limit is {}", layout.live_words,
                                  kMaxLiveWords);
  } else if (calls > kMaxUnrolledCalls) {
    layout.obstacle =
        fmt::format("the loop would unroll to {} calls; the limit is {}", calls, kMaxUnrolledCalls);
  }
}

std::int64_t march_rows(const Group& group, const Node& node, const KernelConfig& config) {
  return group.rank == 3 ? config.rows + node.need[kY].size() - 1 : 1;
}

}  // namespace headrace::kinds
