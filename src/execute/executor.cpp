#include "execute/executor.hpp"

#include <algorithm>

#include "device/status.hpp"
#include "execute/explain.hpp"
#include "execute/interpreter.hpp"
#include "execute/memory_order.hpp"
#include "execute/overlap.hpp"
#include "graph/fail.hpp"

namespace headrace::execute {
namespace {

constexpr std::size_t kMaxPreparedShapes = 256;
/// That of the widest access.
constexpr std::uintptr_t kScratchAlignment = 16;

/// What a run that was captured has for an end.
struct CapturedEnd final : device::Event {
  void wait() const override {
    fail(
        "a run that was captured in a CUDA graph has no end to wait for: wait for a launch of the "
        "graph, and call the program's check()");
  }
  bool reached() const override { return true; }
};

FrameCut whole_cut(const std::shared_ptr<const Prepared>& prepared, const Call& call) {
  return cut_frames(prepared->graph(), prepared, call.sizes, call.bound, call.sizes.frames, 1);
}

void require_scratch(std::span<std::byte> scratch, std::int64_t bytes, const Call& call,
                     const device::Backend& backend, const device::Capture* capture) {
  if (bytes == 0) return;
  if (std::ssize(scratch) < bytes)
    fail("enqueue: the run needs {} bytes of scratch, but has {}", bytes, scratch.size());
  if (scratch.data() == nullptr ||
      locate(scratch.data(), backend, capture) != device::Location::device)
    fail("enqueue: the scratch is not in the memory of {}", backend.name());
  if (reinterpret_cast<std::uintptr_t>(scratch.data()) % kScratchAlignment != 0)
    fail("enqueue: the scratch's address is no multiple of {}", kScratchAlignment);
  const auto used = transfer::packed_array(scratch.data(), 1, 1, {1, 1, 1, bytes}, bytes);
  for (const Bound& bound : call.bound) {
    if (may_overlap(used, bound.array))
      fail("enqueue: the scratch overlaps {}", call.label_of(bound));
  }
}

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
      held_.emplace_back(*owner.graph_, *owner.backend_, owner.options_.memory_limit,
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
      chain_contents_(chain_contents),
      default_plans_(*backend_, options_, chain_contents),
      reports_(graph_, *backend_) {
  if (!options_.checked && !options_.plan && !options_.memory_limit)
    freedom_ = passes::axis_freedom(*graph_);
  if (options_.plan) make_schedule(*graph_, internals(*options_.plan), backend_->machine());
}

std::shared_ptr<device::Event> Executor::run(Stream stream, const Bindings& inputs,
                                             const Bindings& outputs, const Arguments& arguments,
                                             const Windows& windows) {
  const device::HostRange range(timeline(), "headrace run");
  const std::unique_ptr<device::Capture> capture = backend_->join_capture(stream);
  check();
  Lease lease(*this);
  Workspace& workspace = lease.workspace();
  workspace.call.bind(inputs, outputs, arguments);
  workspace.call.stores.set_windows(windows);
  workspace.call.locate(*backend_, capture.get());
  follow_memory(workspace.call);
  if (capture) {
    capture_run(workspace, *capture);
    return std::make_shared<CapturedEnd>();
  }
  workspace.queue().use_stream(stream);
  if (options_.checked) {
    interpret(*graph_, workspace.call, *backend_, workspace.queue());
    return workspace.queue().record();
  }
  const auto prepared = prepare(workspace.call, workspace.kernel_set());
  workspace.reserve(prepared, reports_);
  try {
    const device::HostRange submitting(timeline(), "submit");
    return workspace.submit(prepared);
  } catch (...) {
    lease.discard();  // its queue may hold half a run
    throw;
  }
}

void Executor::require_only_launches(const Call& call, std::string_view verb) const {
  const auto refuse = [&](std::string_view why) { fail("the run cannot be {}: {}", verb, why); };
  if (options_.checked) refuse("checked mode interprets it on the host");
  if (options_.trace) refuse("a trace waits for its end");
  if (has_until(*graph_)) refuse("the host tests whether its `until` has ended");
  for (const Bound& bound : call.bound) {
    if (bound.is_stored()) refuse(call.label_of(bound) + " is a store");
    if (bound.on_host) refuse(call.label_of(bound) + " is in host memory");
  }
}

void Executor::capture_run(Workspace& workspace, device::Capture& capture) {
  require_only_launches(workspace.call, "captured in a CUDA graph");
  const auto [prepared, bytes] = prepare_launches(workspace.call, workspace.kernel_set());
  if (options_.memory_limit && std::cmp_greater(bytes, *options_.memory_limit)) {
    fail<OutOfMemory>(
        "the run cannot be captured in a CUDA graph: it needs {} bytes at once, but the memory "
        "limit is {} bytes",
        bytes, *options_.memory_limit);
  }
  const std::shared_ptr<Report> report = reports_.common();
  capture.keep(report);
  workspace.launch(*prepared, whole_cut(prepared, workspace.call), capture,
                   workspace.scratch_in(capture, bytes), *report);
  capture.flush();
}

void Executor::enqueue(const Launchable& launchable, Stream stream, std::span<std::byte> scratch,
                       const Bindings& inputs, const Bindings& outputs,
                       const Arguments& arguments) {
  const std::unique_ptr<device::Capture> capture = backend_->join_capture(stream);
  check();
  Lease lease(*this);
  Workspace& workspace = lease.workspace();
  Call& call = workspace.call;
  call.bind(inputs, outputs, arguments);
  call.locate(*backend_, capture.get());
  require_only_launches(call, "enqueued");
  const Prepared& prepared = *launchable.prepared;
  if (!follow_order(*graph_, prepared.graph().order, call)) {
    fail(
        "enqueue: the run was prepared for other shapes, or for arrays with no gaps between "
        "pixels");
  }
  if (!prepared.fits(call.sizes)) fail("enqueue: the run was prepared for other shapes");
  KernelSet& set = workspace.kernel_set();
  set.choose_launched(prepared, call);
  if (!prepared.find_kernels(set.variants, set.kernels)) {
    fail(
        "enqueue: the run needs a kernel that was not prepared, for its number of steps, for rows "
        "that are not aligned or for an output that is an input; prepare it with these arrays and "
        "arguments");
  }
  const FrameCut whole = whole_cut(launchable.prepared, call);
  require_scratch(scratch, whole.bytes, call, *backend_, capture.get());

  const std::shared_ptr<Report> report = reports_.common();
  if (capture) {
    capture->keep(report);
    workspace.launch(prepared, whole, *capture, scratch.data(), *report);
    return capture->flush();
  }
  workspace.queue().use_stream(stream);
  try {
    workspace.launch(prepared, whole, workspace.queue(), scratch.data(), *report);
    workspace.queue().record();
  } catch (...) {
    lease.discard();
    throw;
  }
}

void Executor::follow_memory(Call& call) {
  if (kept_order_) {
    if (!follow_order(*graph_, *kept_order_, call))
      fail<InternalError>("the arrays do not allow the order that is kept");
  } else if (freedom_ && call.stores.empty()) {
    graph::AxisOrder order = order_in_memory(*graph_, *freedom_, call);
    // A plan is chosen for shapes: it may be meant for a short last axis, but not for a transpose.
    if (order.channels > 0 && order.axes == graph::AxisOrder::kAsWritten &&
        has_chosen_plan(call.sizes))
      order = {};
    // A CPU's vectors need adjacent elements.
    execute::follow_memory(*graph_, order, backend_->machine().target == plan::Target::cpu, call);
  }
}

bool Executor::has_chosen_plan(const graph::Sizes& sizes) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = has_chosen_plan_.find(sizes.extents); known != has_chosen_plan_.end())
    return known->second;
  if (has_chosen_plan_.size() > kMaxPreparedShapes) has_chosen_plan_.clear();
  return has_chosen_plan_[sizes.extents] = plans_ && plans_(*graph_, sizes);
}

std::shared_ptr<const graph::Graph> Executor::graph_in(const graph::AxisOrder& order) const {
  if (order.is_as_written()) return graph_;
  return std::make_shared<const graph::Graph>(passes::order_axes(graph_, order));
}

Call Executor::bound(const Bindings& inputs, const Bindings& outputs,
                     const Arguments& arguments) const {
  Call call(*graph_);
  call.bind(inputs, outputs, arguments);
  call.locate(*backend_);
  return call;
}

Call Executor::bound(const Shapes& inputs, const Arguments& arguments) const {
  Call call(*graph_);
  call.bind_shapes(inputs, arguments);
  return call;
}

Shapes Executor::output_shapes(const Shapes& inputs, const Arguments& arguments) const {
  const Call call = bound(inputs, arguments);
  Shapes shapes;
  for (std::size_t index = 0; index < graph_->outputs.size(); ++index) {
    shapes[graph_->outputs[index].name] = call.output_shape(index);
  }
  return shapes;
}

plan::Plan Executor::plan(const Shapes& inputs, const Arguments& arguments) {
  return plan(bound(inputs, arguments));
}

plan::Plan Executor::plan(const Call& call) {
  KernelSet set;
  return prepare(call, set)->plan;
}

std::string Executor::explain(const Shapes& inputs, const Arguments& arguments) {
  Call call = bound(inputs, arguments);
  follow_memory(call);
  KernelSet set;
  const auto prepared = prepare(call, set);
  set.choose_all(*prepared, call);  // for their sources; only those of a run are compiled
  return execute::explain(*prepared, call.sizes, set, *backend_);
}

Loaded Executor::load(plan::Plan plan, const Call& call) {
  auto prepared = lay_out(graph_in(call.order), std::move(plan), call);
  KernelSet set;
  set.choose_all(*prepared, call);
  set.load(*prepared, *backend_);
  return {std::move(prepared), std::move(set.kernels)};
}

std::shared_ptr<const Prepared> Executor::lay_out(const std::shared_ptr<const graph::Graph>& graph,
                                                  plan::Plan plan, const Call& call) const {
  return std::make_shared<const Prepared>(graph, std::move(plan), call.sizes, backend_->machine(),
                                          options_.exact, chain_contents_);
}

void Executor::adopt(std::shared_ptr<const Prepared> prepared) {
  if (prepared->graph().order.is_as_written()) {
    const std::scoped_lock lock(mutex_);
    has_chosen_plan_[prepared->sizes.extents] = true;
  }
  remember(std::move(prepared));
}

void Executor::remember(std::shared_ptr<const Prepared> prepared) {
  const std::scoped_lock lock(mutex_);
  prepared_.remove_if([&](const auto& known) {
    return known->graph().order == prepared->graph().order && known->fits(prepared->sizes);
  });
  prepared_.push_front(std::move(prepared));
  if (prepared_.size() > kMaxPreparedShapes) prepared_.pop_back();
}

std::shared_ptr<const Prepared> Executor::prepare(const Call& call, KernelSet& set) {
  std::shared_ptr<const Prepared> prepared = find_prepared(call);
  if (!prepared) {
    const device::HostRange range(timeline(), "plan and compile");
    const device::Status::Scope planning(device::Status::Phase::planning);
    remember(prepared = plan_anew(call));
  }
  set.choose_launched(*prepared, call);
  set.load(*prepared, *backend_);
  return prepared;
}

Launchable Executor::prepare_launches(const Call& call, KernelSet& set) {
  const std::shared_ptr<const Prepared> whole = prepare(call, set);
  const std::shared_ptr<const Prepared> prepared(whole, &whole->kernel_by_kernel());
  set.choose_launched(*prepared, call);
  set.load(*prepared, *backend_);
  reports_.common();  // so that `enqueue` allocates nothing
  return {prepared, whole_cut(prepared, call).bytes};
}

std::shared_ptr<const Prepared> Executor::find_prepared(const Call& call) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(prepared_, [&](const auto& known) {
    return known->graph().order == call.order && known->fits(call.sizes);
  });
  if (found == prepared_.end()) return nullptr;
  prepared_.splice(prepared_.begin(), prepared_, found);
  return prepared_.front();
}

std::shared_ptr<const Prepared> Executor::plan_anew(const Call& call) {
  const std::shared_ptr<const graph::Graph> graph = graph_in(call.order);
  if (options_.plan) return lay_out(graph, internals(*options_.plan), call);
  if (auto stored = plans_ ? plans_(*graph, call.sizes) : std::nullopt)
    return lay_out(graph, std::move(*stored), call);
  return default_plans_.prepare(graph, call);
}

}  // namespace headrace::execute
