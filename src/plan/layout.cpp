#include "plan/layout.hpp"

#include <bit>
#include <utility>

#include "graph/fail.hpp"
#include "plan/arena.hpp"
#include "plan/cpu_layout.hpp"

namespace headrace::plan {
namespace {

using graph::ceil_div;
using graph::Graph;
using graph::round_up;

constexpr int kMaxThreads = 1024;
constexpr int kDirectThreads = 256;
constexpr int kMaxPerThread = 32;
constexpr int kMaxTableEntries = 4096;
constexpr double kMaxTileElements = 1 << 24;
// Past these a marching kernel takes minutes to compile, and runs from memory instead of registers.
constexpr std::int64_t kMaxLiveWords = 1024;
constexpr std::int64_t kMaxRegisterWindow = 343;
constexpr std::int64_t kMaxUnrolledCalls = 8192;
constexpr std::int64_t kMaxInlinedCalls = 1024;

/// Calls `visit(reader, source node, read)` for each read of a node.
template <class Visit>
void for_each_link(const Graph& graph, const Group& group, Visit visit) {
  for (int reader = 0; reader < std::ssize(group.nodes); ++reader) {
    const Node& node = group.nodes[reader];
    for (std::size_t read = 0; read < node.operands.size(); ++read) {
      const int source = node.operands[read].node;
      if (source != kNone) visit(reader, source, graph.stages[node.stage].reads[read]);
    }
  }
}

std::string settings_obstacle(const Graph& graph, const Group& group, const Tactic& tactic,
                              Target target) {
  const bool gpu = target == Target::gpu;
  const bool march = tactic.kind == Kind::march;
  const graph::Op op = graph.stages[group.stages.back()].op;
  const bool collective = tactic.kind == Kind::collective;
  if (collective != (op != graph::Op::map && op != graph::Op::record)) {
    return "the collective kind is for the groups that end in a reduction, scan, histogram or emit";
  }
  if (!group.inlined.empty() &&
      calls_per_element(graph, group) * tactic.width * tactic.rows * tactic.unroll >
          kMaxInlinedCalls) {
    return fmt::format("inlining would give a thread more than {} calls", kMaxInlinedCalls);
  }
  if (march && !gpu) return "only a GPU marches";
  if (march && group.rank != 2 && group.rank != 3) return "marching needs 2 or 3 axes";
  if (std::ssize(tactic.tile) != (march || collective ? 0 : group.rank)) {
    return fmt::format("\"tile\" has {} extents, not {}", tactic.tile.size(),
                       march || collective ? 0 : group.rank);
  }
  double elements = 1;
  for (const std::int64_t extent : tactic.tile) elements *= static_cast<double>(extent);
  if (elements > kMaxTileElements)
    return fmt::format("a tile exceeds {} elements", kMaxTileElements);

  const bool has_rows =
      gpu && (march ? group.rank == 3 : tactic.kind == Kind::tile && group.rank > 1);
  const std::initializer_list<std::tuple<const char*, int, int>> ranges{
      {"width", tactic.width,
       gpu && tactic.kind != Kind::tile && (!collective || op == graph::Op::histogram)
           ? kMaxPerThread
           : 1},
      {"rows", tactic.rows, has_rows ? kMaxPerThread : 1},
      {"depth", tactic.depth,
       march || (gpu ? tactic.kind == Kind::direct : tactic.kind == Kind::tile && group.rank > 1)
           ? kMaxGpuWindowedExtent
           : 1},
      {"unroll", tactic.unroll, march ? kMaxPerThread : 1},
      {"prefetch", tactic.prefetch, march ? kMaxPerThread : 1},
      {"warps", tactic.warps,
       march || (gpu && op == graph::Op::histogram) ? kMaxThreads / kWarpSize : 1},
      {"table", tactic.table, gpu && tactic.kind == Kind::direct ? kMaxTableEntries : 1}};
  for (const auto& [key, value, most] : ranges) {
    if (value > most) return fmt::format("\"{}\" is {}; here the most is {}", key, value, most);
  }
  if (!std::has_single_bit(static_cast<unsigned>(tactic.width)))
    return "\"width\" is no power of two";
  return {};
}

void place_tables(const Graph& graph, const Group& group, int entries, const Machine& machine,
                  Layout& layout) {
  for (const int port : table_ports(graph, group)) {
    const auto bytes = static_cast<std::int64_t>(graph.fields[group.ports[port].field].type->size);
    layout.tables.push_back({port, bytes, layout.scratch_bytes});
    layout.scratch_bytes += round_up(entries * bytes, 16);
  }
  if (layout.tables.empty()) layout.obstacle = "\"table\" is set, but no read could use one";
  if (std::cmp_greater(layout.scratch_bytes, machine.scratch_bytes))
    layout.obstacle = "its tables need more shared memory than a block has";
}

void lay_out_gpu_direct(const Tactic& tactic, Layout& layout) {
  if (layout.tile[kX] % tactic.width != 0) layout.obstacle = "\"width\" does not divide the tile";
  const std::int64_t items = ceil_div(graph::volume(layout.tile), tactic.width);
  layout.threads =
      static_cast<int>(std::min<std::int64_t>(round_up(items, kWarpSize), kDirectThreads));
}

/// A slot is free again once its last reader is done. That is known at the next barrier,
/// and only nodes read through a window have slots, each followed by a barrier.
void assign_slots(const Graph& graph, const Group& group, Layout& layout) {
  const auto count = static_cast<int>(group.nodes.size());
  std::vector<int> last_reader(count, kNone);
  for_each_link(graph, group, [&](int reader, int source, const graph::Read& read) {
    if (!read.pointwise()) last_reader[source] = reader;
  });
  Arena arena(16);
  layout.slots.assign(count, kNone);
  int previous = kNone;
  for (int node = 0; node < count; ++node) {
    if (last_reader[node] == kNone) continue;
    layout.slots[node] = arena.take(graph::volume(layout.frame) *
                                    static_cast<std::int64_t>(group.nodes[node].type->size));
    for (int earlier = 0; earlier <= node; ++earlier) {
      const int done = std::max(last_reader[earlier], earlier);
      if (layout.slots[earlier] != kNone && done > previous && done <= node) {
        arena.release(layout.slots[earlier]);
      }
    }
    previous = node;
  }
  // Repeats alternate between two sets of slots, which spares a barrier.
  layout.scratch_bytes = arena.peak() * std::min(group.repeats, 2);
}

void lay_out_tile(const Graph& graph, const Group& group, const Tactic& tactic,
                  const Machine& machine, Layout& layout) {
  double cells = 1;
  for (int axis = 0; axis < kAxes; ++axis) {
    const int rows = axis == kY ? tactic.rows : 1;
    layout.seats[axis] = ceil_div(layout.tile[axis] + group.halo[axis].size() - 1, rows);
    layout.frame[axis] = layout.seats[axis] * rows;
    cells *= static_cast<double>(layout.frame[axis]);
  }
  if (cells > 4 * kMaxTileElements) {
    layout.obstacle = "a tile with its halo is too large";
    return;
  }
  const std::int64_t seats = graph::volume(layout.seats);
  if (seats > kMaxThreads) {
    layout.obstacle =
        fmt::format("a tile with its halo needs {} threads; a block has {}", seats, kMaxThreads);
    return;
  }
  layout.threads = static_cast<int>(round_up(seats, kWarpSize));
  assign_slots(graph, group, layout);
  const auto most = static_cast<std::int64_t>(machine.scratch_bytes);
  if (layout.scratch_bytes > most) {
    layout.obstacle = fmt::format("a tile needs {} bytes of scratch memory; the limit is {}",
                                  layout.scratch_bytes, most);
  }
}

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

void find_only_readers(const Graph& graph, const Group& group, Layout& layout) {
  std::vector<int> readers(group.nodes.size());
  for_each_link(graph, group, [&](int reader, int source, const graph::Read& read) {
    if (read.pointwise()) return;
    Line& line = layout.lines[source];
    line.only_reader = ++readers[source] == 1 ? reader : kNone;
    line.only_read = static_cast<int>(&read - graph.stages[group.nodes[reader].stage].reads.data());
  });
}

void lay_out_march(const Graph& graph, const Group& group, const Tactic& tactic, Layout& layout) {
  const int along = graph::first_axis(group.rank);
  layout.threads = tactic.warps * kWarpSize;
  layout.left = static_cast<int>(round_up(-group.halo[kX].begin, tactic.width));
  layout.right = static_cast<int>(round_up(group.halo[kX].end - 1, tactic.width));
  layout.tile[kY] = tactic.rows;
  layout.tile[along] = 1;
  layout.tile[kX] = kWarpSize * tactic.width - layout.left - layout.right;
  if (layout.tile[kX] <= 0) layout.obstacle = "the halo is wider than a warp's strip";

  layout.lines.resize(group.nodes.size());
  find_only_readers(graph, group, layout);
  for_each_link(graph, group, [&](int reader, int source, const graph::Read& read) {
    const Halo& need = group.nodes[reader].need;
    Line& line = layout.lines[source];
    const auto lag = static_cast<int>(group.nodes[source].need[along].end - need[along].end);
    line.slices = std::max(line.slices, lag - reach(read.window[along]).low + 1);
    const graph::Interval columns = footprint({0, 1}, {}, reach(read.window[kX]));
    line.sides[kX] = hull(line.sides[kX], columns);
    if (group.rank == 3 && columns.size() > 1) {
      line.sides[kY] = hull(line.sides[kY], footprint(need[kY], {}, sideways_rows(read)));
    }
    std::int64_t cells = 1;
    for (const auto& axis : read.window) cells *= reach(axis).high - reach(axis).low + 1;
    if (cells > kMaxRegisterWindow) layout.obstacle = "a window is too large for registers";
  });

  std::int64_t calls = 0;
  std::int64_t temporaries = 1;
  for (std::size_t index = 0; index < group.nodes.size(); ++index) {
    const Node& node = group.nodes[index];
    const Line& line = layout.lines[index];
    const std::int64_t rows = march_rows(group, node, tactic);
    const std::int64_t columns = tactic.width + line.sides[kX].size() - 1;
    layout.live_words += (line.slices - 1) * rows * columns * words_of(*node.type);
    if (node.is_load()) {
      const auto row_bytes = tactic.width * static_cast<std::int64_t>(node.type->size);
      layout.live_words += tactic.prefetch * rows * ceil_div(row_bytes, 4);
    }
    if (node.type->size >= 4) temporaries = std::max(temporaries, 8 * words_of(*node.type));
    calls += rows * tactic.width * tactic.unroll;
  }
  layout.registers = round_up(layout.live_words + 48 + temporaries * tactic.width * tactic.rows, 8);
  if (layout.live_words > kMaxLiveWords) {
    layout.obstacle = fmt::format("a lane would keep {} words; the limit is {}", layout.live_words,
                                  kMaxLiveWords);
  } else if (calls > kMaxUnrolledCalls) {
    layout.obstacle =
        fmt::format("the loop would unroll to {} calls; the limit is {}", calls, kMaxUnrolledCalls);
  }
}

}  // namespace

std::int64_t march_rows(const Group& group, const Node& node, const Tactic& tactic) {
  return group.rank == 3 ? tactic.rows + node.need[kY].size() - 1 : 1;
}

std::vector<int> table_ports(const Graph& graph, const Group& group) {
  std::vector<int> ports;
  for (const auto* nodes : {&group.nodes, &group.inlined}) {
    for (const Node& node : *nodes) {
      for (std::size_t index = 0; index < node.operands.size(); ++index) {
        const graph::Read& read = graph.stages[node.stage].reads[index];
        const Operand& operand = node.operands[index];
        if (read.kind != graph::ReadKind::whole || operand.inlined != kNone) continue;
        const graph::Field& source = graph.fields[read.source];
        if (source.rank == 1 && read.window[kX].edge == Edge::clamp && source.type->size <= 4 &&
            source.type->size == source.type->alignment &&
            std::ranges::count(ports, operand.port) == 0)
          ports.push_back(operand.port);
      }
    }
  }
  return ports;
}

Layout lay_out(const Graph& graph, const Group& group, const Tactic& tactic,
               const Machine& machine) {
  Layout layout{.obstacle = settings_obstacle(graph, group, tactic, machine.target)};
  if (!layout.obstacle.empty()) return layout;
  std::ranges::copy_backward(tactic.tile, layout.tile.end());
  if (machine.target == Target::cpu) {
    lay_out_on_cpu(graph, group, tactic, layout);
  } else if (tactic.kind == Kind::march) {
    lay_out_march(graph, group, tactic, layout);
  } else if (tactic.kind == Kind::tile) {
    lay_out_tile(graph, group, tactic, machine, layout);
  } else if (tactic.kind == Kind::collective) {
    const bool histogram = graph.stages[group.collector.stage].op == graph::Op::histogram;
    layout.threads =
        histogram ? std::max(kDirectThreads, tactic.warps * kWarpSize) : kDirectThreads / 2;
    layout.scratch_bytes = histogram ? kHistogramScratchBytes : 0;
  } else {
    lay_out_gpu_direct(tactic, layout);
    if (tactic.table > 1) place_tables(graph, group, tactic.table, machine, layout);
  }
  return layout;
}

}  // namespace headrace::plan
