#include <utility>

#include "kinds/direct/direct.hpp"

namespace headrace::kinds {
namespace {

constexpr int kMaxTableEntries = 4096;

/// As `vector_width`, where a thread's row of a finer stage is longer than its own.
int patch_width(const Group& group) {
  int width = vector_width(group);
  for (const plan::Finer& finer : group.finer) {
    const auto bytes = static_cast<std::int64_t>(group.inlined[finer.inlined].type->size);
    while (width > 1 && width * finer.scale[kX] * bytes > 32) width /= 2;
  }
  return width;
}

class GpuDirect final : public TaskKind {
 public:
  GpuDirect()
      : TaskKind({.name = plan::Kind::direct,
                  .form = plan::Form::patches,
                  .has_tile = true,
                  .runs_to_completion = true}) {}

  KernelConfig most(const Group& /*group*/) const override {
    return {.width = kMaxPerThread, .depth = kMaxNarrow, .table = kMaxTableEntries};
  }

  std::vector<KernelConfig> candidates(const Group& group,
                                       const KernelConfig& base) const override {
    KernelConfig config = base;
    constexpr int kByteIndexed = 256;
    std::vector<KernelConfig> configs;
    for (const int table : {1, kByteIndexed}) {
      config.table = table;
      for (config.width = patch_width(group); config.width >= 1; config.width /= 2) {
        for (const std::int64_t lanes : {32, 16, 8, 4, 1}) {
          if (lanes == 8 && config.width < 4) continue;
          add_tile(
              configs, config,
              gpu_shapes(group.rank, 256 * std::int64_t{config.width}, lanes * config.width)[0],
              group.rank);
        }
        // A block that takes plane after plane finds a window's other planes in L1.
        if (group.rank >= 3) add_tile(configs, config, {1, 16, 8, 32 * config.width}, group.rank);
      }
    }
    return configs;
  }

  std::vector<int> depths(const Kernel& /*kernel*/, const Workload& /*workload*/) const override {
    return {1, 2, 4, 8, 16};
  }

  void lay_out(const Graph& graph, const Group& group, const KernelConfig& config,
               const Machine& machine, Layout& layout) const override {
    if (layout.tile[kX] % config.width != 0) layout.obstacle = "\"width\" does not divide the tile";
    const std::int64_t items = ceil_div(graph::volume(layout.tile), config.width);
    layout.threads =
        static_cast<int>(std::min<std::int64_t>(round_up(items, kWarpSize), kDirectThreads));
    if (config.table <= 1) return;
    for (const int port : table_ports(graph, group)) {
      const auto bytes =
          static_cast<std::int64_t>(graph.fields[group.ports[port].field].type->size);
      layout.tables.push_back({port, bytes, layout.scratch_bytes});
      layout.scratch_bytes += round_up(config.table * bytes, 16);
    }
    if (layout.tables.empty()) layout.obstacle = "\"table\" is set, but no read could use one";
    if (std::cmp_greater(layout.scratch_bytes, machine.scratch_bytes))
      layout.obstacle = "its tables need more shared memory than a block has";
  }

  Cost estimate(const Kernel& kernel, const Workload& workload) const override {
    return estimate_gpu_direct(kernel, workload);
  }
  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override {
    write_gpu_direct(f, box, worker);
  }
};

}  // namespace

const KernelKind& gpu_direct() {
  static const auto& kind = *new GpuDirect;
  return kind;
}

std::vector<int> table_ports(const Graph& graph, const Group& group) {
  std::vector<int> ports;
  for (const auto* nodes : {&group.nodes, &group.inlined}) {
    for (const Node& node : *nodes) {
      for (const auto& [read, operand] : links_of(graph, node)) {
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

}  // namespace headrace::kinds
