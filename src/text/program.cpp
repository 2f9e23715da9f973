#include "text/program.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <tuple>

#include "api/program.hpp"
#include "device/status.hpp"
#include "execute/chunks/windows.hpp"
#include "execute/executor.hpp"
#include "graph/fail.hpp"
#include "text/members.hpp"

// An `Argument` takes a value that already has its type as it is.
template <>
inline headrace::detail::Value headrace::detail::Value::of(const Value& value) {
  return value;
}

namespace headrace::text {
namespace {

std::atomic<bool> forked = false;

Members ports_of(const graph::Graph& graph, const std::vector<graph::Port>& ports) {
  Members members;
  for (const auto& [name, field] : ports)
    members.emplace_back(name, &element_of(*graph.fields[field].type));
  return members;
}

}  // namespace

void claim_devices() {
  [[maybe_unused]] static const int kOnce =
      ::pthread_atfork(nullptr, nullptr, [] { forked = true; });
  if (!forked) return;
  fail(
      "this process was forked after its parent had used Headrace, and neither CUDA nor the CPU's "
      "threads survive a fork; start processes by 'spawn', or fork before the first compile");
}

Program::Program(const Pipeline& pipeline, const Device& device, const Options& options)
    : device_(device), assemblies_(pipeline.assemblies()) {
  claim_devices();
  graph::Graph graph = pipeline.builder().finish();
  inputs_ = ports_of(graph, graph.inputs);
  outputs_ = ports_of(graph, graph.outputs);
  declared_ = graph.params;
  for (int index = 0; index < std::ssize(declared_); ++index) {
    if (std::ranges::count(assemblies_, index, &Assembly::functor_param) == 0 &&
        std::ranges::count(graph.derivations, index, &graph::Derivation::param) == 0)
      params_.emplace_back(declared_[index].name,
                           &element_of(*declared_[index].default_value.type));
  }
  runners_ = std::make_unique<Runners>(
      Runners{compile_graph(std::move(graph), device, options), ProcessNetwork(device)});
}

// In a forked process, freeing them would wait for threads and a context that are not there.
Program::~Program() {
  if (forked) std::ignore = runners_.release();
}

const headrace::Program& Program::compiled() const {
  claim_devices();
  return runners_->program;
}

void Program::avoid_compiles() { internals(compiled()).avoid_compiles(); }

const ProcessNetwork& Program::network() const { return runners_->network; }

void Program::run(Stream stream, const Bindings& inputs, const Bindings& outputs,
                  const Arguments& arguments, bool must_wait, bool on_own_gpu) const {
  execute::Executor& executor =
      on_own_gpu ? internals(compiled()) : executor_for(compiled(), stream, inputs, outputs);
  const device::Status::Scope running(device::Status::Phase::running);
  const auto end = executor.run(stream, inputs, outputs, arguments);
  if (must_wait || execute::report_of(*end) != nullptr) end->wait();
}

void Program::run_windows(const Bindings& inputs, const Bindings& outputs,
                          const Arguments& arguments, const execute::Windows& windows) const {
  internals(compiled()).run(nullptr, inputs, outputs, arguments, windows)->wait();
}

std::vector<execute::InputRegions> Program::trace_windows(
    const Bindings& inputs, const Bindings& outputs, const Arguments& arguments,
    const std::set<std::string>& split, const std::vector<execute::Windows>& runs) const {
  const execute::Executor& executor = internals(compiled());
  if (executor.options().checked) fail("checked mode cannot run block by block");
  execute::Call call(executor.graph());
  call.stores.are_allowed = true;
  call.bind(inputs, outputs, arguments);
  return execute::trace_windows(executor.graph(), call, executor.backend()->machine(), split, runs);
}

Arguments Program::arguments(const Values& given) const {
  Arguments arguments;
  if (given.empty()) return arguments;
  for (const auto& [name, data] : given) {
    const Element& declared = element_named(params_, name, "parameter");
    // Sizes and formulas read numbers. The rest reach a run within functors.
    if (declared.kind <= Element::Kind::complex)
      arguments.emplace_back(name, value_of(declared, data, name));
  }
  for (const auto& [functor_param, members] : assemblies_) {
    graph::Parameter functor = declared_[functor_param];
    for (const auto& [param, offset, element, is_assigned, taker] : members) {
      const auto value = given.find(declared_[param].name);
      if (value == given.end()) continue;
      if (is_assigned) require_fit(*element, value->second, taker, value->first);
      std::ranges::copy(value_of(*element, value->second, value->first).bytes,
                        &functor.default_value.bytes[offset]);
    }
    arguments.emplace_back(functor.name, functor.default_value);
  }
  return arguments;
}

Shapes Program::field_shapes(Shapes inputs) const {
  for (auto& [name, shape] : inputs) {
    const Element& element = element_named(inputs_, name, "input");
    if (element.component == nullptr) continue;
    const std::vector<std::int64_t> axes = element.axes();
    if (shape.size() < axes.size() ||
        !std::equal(axes.begin(), axes.end(), shape.end() - axes.size()))
      fail("input '{}' has shape {}, which does not end with the axes of {}", name,
           graph::to_string(shape), element.name);
    shape = Shape(std::span(shape.begin(), shape.size() - axes.size()));
  }
  return inputs;
}

Shapes Program::output_shapes(const Shapes& inputs, const Arguments& arguments) const {
  Shapes shapes = compiled().output_shapes(field_shapes(inputs), arguments);
  for (const auto& [name, element] : outputs_) {
    if (element->component == nullptr) continue;
    Shape& shape = shapes.at(name);
    std::vector<std::int64_t> extents = element->axes();
    extents.insert(extents.begin(), shape.begin(), shape.end());
    shape = Shape(extents);
  }
  return shapes;
}

const Element& element_named(const Members& ports, const std::string& name, const char* kind) {
  const auto found = std::ranges::find(ports, name, &Members::value_type::first);
  if (found != ports.end()) return *found->second;
  std::string known;
  for (const auto& [other, element] : ports) known += (known.empty() ? "'" : ", '") + other + "'";
  fail("the pipeline has no {} '{}'; it has {}", kind, name, known.empty() ? "none" : known);
}

}  // namespace headrace::text
