#include "flow/deadline/frame_caller.hpp"

#include <algorithm>
#include <array>

#include "execute/executor.hpp"
#include "tune/store.hpp"

namespace headrace::flow {

namespace {

void ignoring_overflow(const auto& action) {
  try {
    action();
  } catch (const CapacityExceeded&) {  // NOLINT(bugprone-empty-catch): the run is complete
  }
}

Shape batch_of(int frames, const Shape& frame) {
  std::array<std::int64_t, Shape::kMaxAxes + 1> extents{frames};
  std::ranges::copy(frame, extents.begin() + 1);
  return Shape(std::span(extents).first(frame.size() + 1));
}

bool accepts_batch(const Wiring& wiring, const Node& node, std::span<const Shape> shapes) try {
  Shapes inputs = input_shapes(node, wiring.wires, shapes);
  for (const UseSpec& use : node.spec->uses) {
    if (use.access == Access::reads) inputs[*use.port] = batch_of(1, inputs[*use.port]);
  }
  node.spec->program->output_shapes(inputs, node.spec->arguments);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

bool takes_batches(const Wiring& wiring, const Node& node, std::span<const Shape> shapes) {
  const StepSpec& spec = *node.spec;
  if (!spec.program || std::ranges::count(spec.uses, Access::keeps, &UseSpec::access) > 0 ||
      std::ranges::count(spec.uses, Access::reads, &UseSpec::access) == 0)
    return false;
  // The frames may be batches already.
  const Shapes inputs = input_shapes(node, wiring.wires, shapes);
  const graph::Graph& graph = internals(*spec.program).graph();
  return std::ranges::all_of(graph.inputs, [&](const graph::Port& port) {
    return std::ssize(inputs.at(port.name)) == graph.fields[port.field].rank;
  });
}

std::list<StepSpec> declare_batches(Wiring& wiring) {
  const std::vector<Shape> shapes = wiring.shapes();
  std::list<StepSpec> twins;
  for (Node& node : wiring.nodes) {
    if (!takes_batches(wiring, node, shapes) || accepts_batch(wiring, node, shapes)) continue;
    const execute::Executor& executor = internals(*node.spec->program);
    graph::Graph graph = executor.graph();
    graph.batched = true;
    StepSpec& twin = twins.emplace_back(*node.spec);
    twin.program = Program(std::make_shared<execute::Executor>(
        std::move(graph), executor.backend(), executor.options(),
        tuning::stored_plans(executor.backend(), executor.options()), executor.chain_contents()));
    node.spec = &twin;
  }
  return twins;
}

void FrameCaller::rehearse_on_host() {
  ignoring_overflow([&] { call(0, nullptr); });
}

void FrameCaller::finish_rehearsal() {
  ignoring_overflow([&] { finish(); });
}

void FrameCaller::tune(const TuneOptions& options) {
  const StepSpec& spec = *node().spec;
  headrace::tune(*spec.program, inputs(), outputs(), spec.arguments, options);
}

Shape FrameCaller::shape_of(int wire, int frames) const {
  return batches_ ? batch_of(frames, shapes_[wire]) : shapes_[wire];
}

}  // namespace headrace::flow
