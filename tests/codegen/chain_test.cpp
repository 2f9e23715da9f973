// Groups of any kind can share one kernel: persistent kernels rely on it.
#include <cstring>
#include <numeric>

#include <headrace/headrace.hpp>

#include "codegen/chain_stages.hpp"
#include "emit/generate.hpp"
#include "execute/dispatch.hpp"
#include "graph/builder.hpp"
#include "support/devices.hpp"

namespace headrace {
namespace {

class OneKernel : public test::DeviceTest {};
HEADRACE_ON_DEVICES(OneKernel, test::DeviceKind::emulator, test::DeviceKind::gpu);

TEST_P(OneKernel, RunsAMarchATileAndADirectGroupInTurn) {
  constexpr std::int64_t kRows = 21;
  constexpr std::int64_t kColumns = 45;
  Pipeline p;
  auto field = p.input<int, 2>("in");
  for (const Edge edge : {Edge::mirror, Edge::wrap, Edge::clamp})
    field = p.stage(chain::Skew{}, around(field, 1, edge));
  p.output("out", field);

  std::vector<int> input(kRows * kColumns);
  std::iota(input.begin(), input.end(), 0);
  std::vector<int> expected(input.size());
  compile(p, Device::cpu(), {.checked = true})
      .run({{"in", view(input, {kRows, kColumns})}}, {{"out", view(expected, {kRows, kColumns})}});

  device::Backend& backend = *internals(device());
  const graph::Graph graph = internals(p).finish();
  execute::Call call(graph);
  call.bind_shapes({{"in", {kRows, kColumns}}}, {});
  const plan::Plan plan{plan::Target::gpu,
                        {{{"Skew"}, {.kind = plan::Kind::march, .depth = 4}},
                         {{"Skew#2"}, {.kind = plan::Kind::tile, .tile = {6, 30}, .rows = 2}},
                         {{"Skew#3"}, {.kind = plan::Kind::direct, .tile = {4, 16}, .width = 2}}}};
  const plan::Schedule schedule = make_schedule(graph, plan, backend.machine());
  std::vector<emit::Piece> pieces;
  pieces.reserve(schedule.groups.size());
  for (const plan::Fused& fused : schedule.groups) pieces.push_back({&fused});
  const emit::Chain chain = emit::generate_chain(graph, pieces, false);

  std::vector<Buffer<int>> fields;
  fields.reserve(graph.fields.size());
  for (std::size_t index = 0; index < graph.fields.size(); ++index)
    fields.emplace_back(device(), input.size());
  fields.front().copy_from(input);
  kernels::ChainArguments arguments{};
  std::vector<std::byte> bytes;
  const graph::Extents& extents = call.sizes.extents[0];
  for (const plan::Fused& fused : schedule.groups) {
    std::vector<kernels::Buffer> buffers;
    for (const plan::Port& port : fused.group.ports) {
      auto* data = reinterpret_cast<std::byte*>(fields[port.field].data());
      buffers.push_back(execute::kernel_buffer(
          transfer::packed_array(data, sizeof(int), 1, extents, kColumns), {}, extents));
    }
    arguments.part[arguments.links] = chain.numbers[arguments.links];
    arguments.offset[arguments.links++] = static_cast<int>(bytes.size());
    const auto header = codegen::make_header(graph, fused, buffers, graph::whole_box(extents),
                                             {0, 1}, call.sizes, 0);
    codegen::ArgumentLayout(graph, fused.group).append(bytes, header, buffers, {}, call.sizes);
  }
  arguments.offset[arguments.links] = static_cast<int>(bytes.size());
  std::memcpy(&arguments.bytes, bytes.data(), bytes.size());

  const auto kernel = backend.compile({&chain.source, 1}).at(0);
  const auto queue = backend.make_queue();
  queue->launch({kernel.get(), 1, chain.threads, static_cast<std::size_t>(chain.scratch_bytes),
                 std::as_bytes(std::span(&arguments, 1))});
  queue->record()->wait();
  std::vector<int> result(input.size());
  fields[graph.outputs[0].field].copy_to(result);
  EXPECT_EQ(result, expected);
}

}  // namespace
}  // namespace headrace
