#include <headrace/program.hpp>

#include "api/program.hpp"
#include "execute/executor.hpp"
#include "graph/builder.hpp"
#include "graph/fail.hpp"
#include "tune/bundle.hpp"
#include "tune/store.hpp"

namespace headrace {

Plan Plan::from_json(std::string_view text) {
  return Plan(std::make_shared<plan::Plan>(plan::from_json(text)));
}

std::string Plan::to_json() const { return plan::to_json(*data_); }

void Run::wait() const { done_->wait(); }

void Program::run(const Bindings& inputs, const Bindings& outputs,
                  const Arguments& arguments) const {
  run_async(nullptr, inputs, outputs, arguments).wait();
}

Run Program::run_async(Stream stream, const Bindings& inputs, const Bindings& outputs,
                       const Arguments& arguments) const {
  return Run(executor_->run(stream, inputs, outputs, arguments));
}

Shapes Program::output_shapes(const Shapes& inputs, const Arguments& arguments) const {
  return executor_->output_shapes(inputs, arguments);
}

Plan Program::plan(const Shapes& inputs, const Arguments& arguments) const {
  return Plan(std::make_shared<plan::Plan>(executor_->plan(inputs, arguments)));
}

std::string Program::explain(const Shapes& inputs, const Arguments& arguments) const {
  return executor_->explain(inputs, arguments);
}

Program compile(const Pipeline& pipeline, const Device& device, const Options& options) {
  return compile_graph(internals(pipeline).finish(), device, options);
}

Program compile_graph(graph::Graph graph, const Device& device, const Options& options) {
  const std::shared_ptr<device::Backend>& backend = internals(device);
  graph.batched = options.batched;
  Options own = options;
  if (own.bundle) {
    if (own.plan) fail("compile: give a plan or a bundle, not both");
    own.plan = Plan(
        std::make_shared<plan::Plan>(tuning::open_bundle(*own.bundle, graph, *backend, own.exact)));
    own.bundle.reset();
  }
  using enum execute::ChainContents;
  return Program(std::make_shared<execute::Executor>(
      std::move(graph), backend, own, tuning::stored_plans(backend, own),
      options.bundle ? every_chainable_group : linked_groups));
}

}  // namespace headrace
