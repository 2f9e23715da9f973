#include "execute/executor.hpp"

#include <algorithm>

#include "execute/explain.hpp"
#include "execute/interpreter.hpp"
#include "plan/default_plan.hpp"

namespace headrace::execute {
namespace {

constexpr std::size_t kMaxPreparedShapes = 256;
constexpr int kHarmlessSpillBytes = 16;

}  // namespace

/// Sole use of a workspace. Splicing list nodes allocates nothing.
class Executor::Lease {
 public:
  explicit Lease(Executor& owner) : owner_(owner) {
    {
      const std::scoped_lock lock(owner.mutex_);
      if (!owner.idle_.empty()) held_.splice(held_.end(), owner.idle_, owner.idle_.begin());
    }
    if (held_.empty())
      held_.emplace_back(owner.graph_, *owner.backend_, owner.options_.memory_limit,
                         owner.timeline());
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::scoped_lock lock(owner_.mutex_);
    owner_.idle_.splice(owner_.idle_.begin(), held_);
  }

  Workspace& workspace() { return held_.front(); }
  void discard() { held_.clear(); }

 private:
  Executor& owner_;
  std::list<Workspace> held_;
};

Executor::Executor(graph::Graph graph, std::shared_ptr<device::Backend> backend, Options options,
                   PlanSource plans, ChainContents chain_contents)
    : graph_(std::make_shared<const graph::Graph>(std::move(graph))),
      backend_(std::move(backend)),
      options_(std::move(options)),
      plans_(std::move(plans)),
      chain_contents_(chain_contents) {
  if (options_.plan) make_schedule(*graph_, internals(*options_.plan), backend_->machine());
}

std::shared_ptr<device::Event> Executor::run(Stream stream, const Bindings& inputs,
                                             const Bindings& outputs, const Arguments& arguments) {
  const device::HostRange range(timeline(), "headrace run");
  Lease lease(*this);
  Workspace& workspace = lease.workspace();
  workspace.call.bind(inputs, outputs, arguments);
  workspace.locate_arrays();
  workspace.queue().use_stream(stream);
  if (options_.checked) {
    interpret(*graph_, workspace.call, *backend_, workspace.queue());
    return workspace.queue().record();
  }
  const auto prepared = prepare(workspace);
  workspace.reserve(prepared);
  try {
    const device::HostRange submitting(timeline(), "submit");
    return workspace.submit(*prepared);
  } catch (...) {
    lease.discard();  // its queue may hold half a run
    throw;
  }
}

Shapes Executor::output_shapes(const Shapes& inputs, const Arguments& arguments) const {
  Call call(*graph_);
  call.bind_shapes(inputs, arguments);
  Shapes shapes;
  for (std::size_t index = 0; index < graph_->outputs.size(); ++index) {
    shapes[graph_->outputs[index].name] = call.output_shape(index);
  }
  return shapes;
}

plan::Plan Executor::plan(const Shapes& inputs, const Arguments& arguments) {
  Workspace workspace(graph_, *backend_);
  workspace.call.bind_shapes(inputs, arguments);
  return prepare(workspace)->plan;
}

std::string Executor::explain(const Shapes& inputs, const Arguments& arguments) {
  Workspace workspace(graph_, *backend_);
  workspace.call.bind_shapes(inputs, arguments);
  const auto prepared = prepare(workspace);
  return execute::explain(*graph_, *prepared, workspace, *backend_);
}

Loaded Executor::load(plan::Plan plan, const Bindings& inputs, const Bindings& outputs,
                      const Arguments& arguments) {
  Workspace workspace(graph_, *backend_);
  workspace.call.bind(inputs, outputs, arguments);
  workspace.locate_arrays();
  return load(std::move(plan), workspace);
}

Loaded Executor::load(plan::Plan plan, const Shapes& inputs, const Arguments& arguments) {
  Workspace workspace(graph_, *backend_);
  workspace.call.bind_shapes(inputs, arguments);
  return load(std::move(plan), workspace);
}

Loaded Executor::load(plan::Plan plan, Workspace& workspace) {
  auto prepared =
      std::make_shared<const Prepared>(graph_, std::move(plan), workspace.call.sizes,
                                       backend_->machine(), options_.exact, chain_contents_);
  load_kernels(*prepared, workspace);
  return {std::move(prepared), workspace.kernels()};
}

void Executor::adopt(std::shared_ptr<const Prepared> prepared) {
  const std::scoped_lock lock(mutex_);
  prepared_.remove_if([&](const auto& known) { return known->fits(prepared->sizes); });
  prepared_.push_front(std::move(prepared));
  if (prepared_.size() > kMaxPreparedShapes) prepared_.pop_back();
}

std::shared_ptr<const Prepared> Executor::prepare(Workspace& workspace) {
  if (auto known = find_prepared(workspace.call.sizes)) {
    load_kernels(*known, workspace);
    return known;
  }
  const device::HostRange range(timeline(), "plan and compile");
  auto prepared = prepare_new(workspace);
  adopt(prepared);
  return prepared;
}

std::shared_ptr<const Prepared> Executor::find_prepared(const graph::Sizes& sizes) {
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(prepared_, [&](const auto& known) { return known->fits(sizes); });
  if (found == prepared_.end()) return nullptr;
  prepared_.splice(prepared_.begin(), prepared_, found);
  return prepared_.front();
}

// Only the compiler can tell whether a marching kernel fits in registers. One that does not is
// planned again at half the size; if that fails too, its offsets are not constants: no marching.
std::shared_ptr<const Prepared> Executor::prepare_new(Workspace& workspace) {
  const graph::Sizes& sizes = workspace.call.sizes;
  const plan::Machine& machine = backend_->machine();
  std::optional<plan::Plan> given;
  if (options_.plan) {
    given = internals(*options_.plan);
  } else if (plans_) {
    given = plans_(*graph_, sizes);
  }
  plan::WordLimits limits;
  while (true) {
    auto prepared = std::make_shared<const Prepared>(
        graph_, given ? *given : default_plan(*graph_, sizes, machine, limits), sizes, machine,
        options_.exact, chain_contents_);
    load_kernels(*prepared, workspace);
    if (given) return prepared;
    const plan::WordLimits before = limits;
    for (std::size_t index = 0; index < prepared->schedule.groups.size(); ++index) {
      const plan::Fused& fused = prepared->schedule.groups[index];
      if (!fused.kind().traits.has_lanes ||
          workspace.kernels()[index]->local_bytes() <= kHarmlessSpillBytes)
        continue;
      for (const graph::StageId stage : fused.group.stages) {
        const std::int64_t limit = before.contains(stage) ? -1 : fused.layout.live_words / 2;
        limits[stage] = limits.contains(stage) ? std::min(limits[stage], limit) : limit;
      }
    }
    if (limits == before) return prepared;
  }
}

void Executor::load_kernels(const Prepared& prepared, Workspace& workspace) {
  prepared.load_kernels(*backend_, workspace.choose_variants(prepared), workspace.kernels());
}

}  // namespace headrace::execute
