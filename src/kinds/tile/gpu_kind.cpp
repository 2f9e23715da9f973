#include "codegen/kernels/shares.hpp"
#include "kinds/gpu_model.hpp"
#include "kinds/tile/tile.hpp"
#include "kinds/work.hpp"
#include "plan/arena.hpp"

namespace headrace::kinds {
namespace {

/// A slot is free again once its last reader is done. That is known at the next barrier,
/// and only nodes read through a window have slots, each followed by a barrier.
void assign_slots(const Graph& graph, const Group& group, Layout& layout) {
  const auto count = static_cast<int>(group.nodes.size());
  std::vector<int> last_reader(count, kNone);
  for_each_link(graph, group, [&](int reader, int source, const graph::Read& read) {
    if (!read.pointwise()) last_reader[source] = reader;
  });
  plan::Arena arena(16);
  layout.slots.assign(count, kNone);
  int previous = kNone;
  for (int node = 0; node < count; ++node) {
    if (last_reader[node] == kNone) continue;
    layout.slots[node] = arena.take(graph::volume(layout.frame) * group.nodes[node].type->size);
    for (int earlier = 0; earlier <= node; ++earlier) {
      const int done = std::max(last_reader[earlier], earlier);
      if (layout.slots[earlier] != kNone && done > previous && done <= node)
        arena.release(layout.slots[earlier]);
    }
    previous = node;
  }
  // Repeats alternate between two sets of slots, which spares a barrier.
  layout.scratch_bytes = arena.peak() * std::min(group.repeats, 2);
}

/// An odd pitch along the array's inner axis keeps a warp's cells in different banks.
void assign_transposed(const Graph& graph, const Group& group, Layout& layout) {
  for (const Node& node : group.nodes) {
    const int inner = inner_axis_of(graph, group, node);
    const bool is_transposed = inner != kX && layout.frame[inner] <= layout.threads;
    layout.transposed.push_back(is_transposed ? layout.scratch_bytes : kNone);
    if (!is_transposed) continue;
    Extents padded = layout.frame;
    padded[inner] |= 1;
    layout.scratch_bytes += round_up(graph::volume(padded) * node.type->size, 16);
  }
}

/// Fitted to the compiler's reports. A thread keeps columns of every field that it loads, and the
/// values that the elements of a column share through a wide window.
std::int64_t registers_of(const Graph& graph, const Group& group, const KernelConfig& config) {
  std::int64_t columns = 1;
  for (const Node& node : group.nodes) columns += node.is_load() ? words_of(*node.type) : 0;
  std::int64_t shared = 0;
  for_each_link(graph, group, [&](int /*reader*/, int source, const graph::Read& read) {
    constexpr std::int64_t kFewTaps = 20;
    if (read.tap_count() < kFewTaps) return;
    const std::int64_t height = read.window[kY].high - read.window[kY].low + 1;
    const std::int64_t across = ceil_div(read.tap_count(), height);
    shared = std::max(shared, (read.tap_count() + across * (config.rows - 1)) *
                                  words_of(*group.nodes[source].type));
  });
  return 14 + 2 * columns * config.rows + std::ssize(group.nodes) + shared;
}

class GpuTileModel final : public GpuModel {
 public:
  using GpuModel::GpuModel;

 private:
  Limits limits(bool cached) const override {
    double work = rates_.tile_port * group.ports.size() + rates_.tile_thread / config.rows;
    double barriers = 0;
    for (std::size_t index = 0; index < group.nodes.size(); ++index) {
      const Node& node = group.nodes[index];
      const bool shared = layout.slots[index] != kNone;
      // A column shares its vertical taps, which are about half.
      const double taps = taps_of(node, false) * (0.5 + 0.5 / config.rows);
      work += group.repeats * (rates_.tile_call * work_of(node) +
                               (group.periodic[kX] ? 0 : rates_.tile_border * taps) +
                               rates_.tile_branch * work_of_call(graph, node).branches +
                               rates_.tile_word * (taps + (shared ? 1 : 0)) +
                               4 * rates_.global_tap * taps_of(node, true));
      barriers += shared ? group.repeats : 0;
      if (layout.transposed[index] == kNone) continue;
      work += rates_.tile_port + 2 * rates_.tile_word;
      ++barriers;
    }
    const double thread = work * config.rows * (1 + rates_.tile_spill * spilled(layout.registers));
    const double warps = tasks_per_core() * layout.threads / kWarpSize;
    const double busy = thread * std::lerp(warps, 4 * std::ceil(warps / 4), rates_.tile_uneven) /
                        rates_.warps_issued;
    const double idle =
        (cached ? rates_.tile_cached_waiting : rates_.tile_waiting) * rates_.load_cycles +
        barriers * rates_.tile_barrier_cycles;
    const double resident = blocks_on_core(*this, layout.registers);
    const double waves = std::ceil(tasks_per_core() / resident);
    return {busy + waves * idle,
            0,
            share_of_peak(rates_.tile_bandwidth, cached) / (1 + rates_.idle_tile / resident),
            rates_.halo_misses,
            rates_.tile_norm,
            rates_.launch_microseconds};
  }
};

class GpuTile final : public TaskKind {
 public:
  GpuTile()
      : TaskKind({.name = plan::Kind::tile,
                  .form = plan::Form::rolled,
                  .has_tile = true,
                  .shares_cells = true,
                  .transposes = true,
                  .finds_points = true,
                  .most_extent = kMaxNarrow}) {}

  KernelConfig most(const Group& group) const override {
    return {.rows = group.rank > 1 ? kMaxPerThread : 1};
  }

  std::vector<KernelConfig> candidates(const Group& group,
                                       const KernelConfig& base) const override {
    KernelConfig config = base;
    constexpr int kMostCellsOfThread = 64;
    std::vector<KernelConfig> configs;
    const auto add_frames = [&](int rows, std::int64_t threads) {
      config.rows = group.rank > 1 ? rows : 1;
      for (const std::int64_t lanes : {32, 64, 96, 128}) {
        for (Extents tile : gpu_shapes(group.rank, threads, lanes)) {
          tile[kY] *= config.rows;
          for (int axis = 0; axis < kAxes; ++axis) tile[axis] -= group.halo[axis].size() - 1;
          add_tile(configs, config, tile, group.rank);
        }
      }
    };
    for (const int rows : {4, 6, 8, 12, 16, 1}) {
      for (const std::int64_t threads : {256, 384, 512, 768, 1024}) add_frames(rows, threads);
    }
    // Among tall columns of every height, one shares a small grid evenly among the multiprocessors.
    if (group.rank == 2 && group.repeats > 1) {
      for (int rows = 9; rows * std::ssize(group.nodes) <= kMostCellsOfThread; ++rows)
        add_frames(rows, 256);
    }
    return configs;
  }

  void lay_out(const Graph& graph, const Group& group, const KernelConfig& config,
               const Machine& machine, Layout& layout) const override {
    for (int axis = 0; axis < kAxes; ++axis) {
      const int rows = axis == kY ? config.rows : 1;
      layout.places[axis] = ceil_div(layout.tile[axis] + group.halo[axis].size() - 1, rows);
      layout.frame[axis] = layout.places[axis] * rows;
    }
    const double places = graph::real_volume(layout.places);
    if (places > kMaxThreads) {
      layout.obstacle = fmt::format("a tile with its halo needs {:.0f} threads; a block has {}",
                                    places, kMaxThreads);
      return;
    }
    layout.threads = static_cast<int>(round_up(graph::volume(layout.places), kWarpSize));
    assign_slots(graph, group, layout);
    assign_transposed(graph, group, layout);
    layout.registers = registers_of(graph, group, config);
    // In proportion to its share of the registers.
    for (const Node& node : group.nodes)
      layout.live_words += words_of(*node.type) * config.rows * ceil_div(layout.threads, 256);
    const auto most = static_cast<std::int64_t>(machine.scratch_bytes);
    if (layout.scratch_bytes > most) {
      layout.obstacle = fmt::format("a tile needs {} bytes of scratch memory; the limit is {}",
                                    layout.scratch_bytes, most);
    }
  }

  Cost estimate(const Kernel& kernel, const Workload& workload) const override {
    return GpuTileModel(kernel, workload).cost();
  }
  std::int64_t blocks(const Kernel& kernel, const kernels::Header& header) const override {
    const std::int64_t tasks = TaskKind::blocks(kernel, header);
    if (kernel.layout.points != Layout::Points::alone) return tasks;
    // Most blocks find nothing to do, so a second wave would only add its latency.
    return std::min(tasks, std::max<std::int64_t>(kernel.machine.cores, frames_of(header.box)));
  }
  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override {
    write_gpu_tile(f, box, worker);
  }
};

}  // namespace

const KernelKind& gpu_tile() {
  static const auto& kind = *new GpuTile;
  return kind;
}

}  // namespace headrace::kinds
