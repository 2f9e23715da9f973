#include "execute/executor.hpp"

#include <algorithm>

#include "device/status.hpp"
#include "execute/explain.hpp"
#include "execute/interpreter.hpp"
#include "execute/memory_order.hpp"
#include "execute/overlap.hpp"
#include "graph/fail.hpp"
#include "plan/default_plan.hpp"
#include "plan/pipelining.hpp"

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

/// The groups whose spills the planner heeds. A loop's single step follows its fused ones.
std::vector<int> heeded_groups(const Prepared& prepared) {
  std::vector<int> groups;
  for (int index = 0; index < std::ssize(prepared.schedule.groups); ++index) {
    const plan::Fused& fused = prepared.schedule.groups[index];
    const graph::LoopId scope = prepared.graph().stages[fused.group.stages[0]].scope;
    if (fused.kind().traits.shares_cells &&
        (scope == graph::kNone || fused.group.steps == stride_of(prepared.schedule, scope)))
      groups.push_back(index);
  }
  return groups;
}

/// The most words that the group may keep in its next plan, if this kernel has too many. A few
/// spills cost less than a smaller kernel would. A functor's own array is in local memory under
/// every kind, but in one with lanes it may be a window, whose offsets are then not constants.
std::optional<std::int64_t> word_limit(const plan::Fused& fused, const device::Kernel& kernel,
                                       bool is_retry) {
  constexpr int kHarmlessSpillBytes = 128;
  constexpr int kHarmlessArrayBytes = 16;
  const std::int64_t words = fused.layout.live_words;
  const int registers = kernel.registers();
  if (registers + 8 > plan::most_registers(fused.layout.threads)) {
    if (kernel.local_bytes() <= kHarmlessSpillBytes) return std::nullopt;
    return is_retry ? words / 2 : words * registers / (registers + kernel.local_bytes() / 4);
  }
  if (!fused.kind().traits.has_lanes || kernel.local_bytes() <= kHarmlessArrayBytes)
    return std::nullopt;
  return is_retry ? 0 : words / 2;
}

plan::Plan with_best_depths(const Prepared& prepared, std::span<const int> groups,
                            const KernelSet& set) {
  plan::Plan plan = prepared.plan;
  for (const int group : groups) {
    const plan::Fused& fused = prepared.schedule.groups[group];
    const auto own =
        std::ranges::find(plan.groups, plan::names_of(prepared.graph(), fused.group.stages),
                          &plan::GroupPlan::stages);
    if (own == plan.groups.end() || set.kernels[group]->registers() == 0) continue;
    own->config.depth = best_depth(prepared.graph(), prepared.sizes, prepared.machine(), fused,
                                   set.kernels[group]->registers());
  }
  return plan;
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
    remember(prepared = plan_anew(call, set));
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

std::vector<plan::Plan> Executor::compiled_plans(const graph::AxisOrder& order) {
  std::vector<plan::Plan> plans;
  const std::scoped_lock lock(mutex_);
  for (const auto& known : prepared_) {
    if (avoids_compiles_ && known->graph().order == order &&
        std::ranges::count(plans, known->plan) == 0)
      plans.push_back(known->plan);
  }
  return plans;
}

// Only the compiler can tell whether a kernel fits in registers. One that does not is planned
// again, smaller or as another kind.
std::shared_ptr<const Prepared> Executor::plan_anew(const Call& call, KernelSet& set) {
  std::optional<plan::Plan> given;
  const std::shared_ptr<const graph::Graph> graph = graph_in(call.order);
  if (options_.plan) {
    given = internals(*options_.plan);
  } else if (plans_) {
    given = plans_(*graph, call.sizes);
  }
  const std::vector<plan::Plan> compiled = compiled_plans(call.order);
  plan::WordLimits limits;
  while (true) {
    plan::Plan plan =
        given ? *given : default_plan(*graph, call.sizes, backend_->machine(), limits, compiled);
    // A part's tables would count against a limit, and it is not worth a compile for a new shape.
    const auto has_parts = [](const plan::Plan& earlier) { return !earlier.parts.empty(); };
    if (!given && !options_.memory_limit &&
        (compiled.empty() || std::ranges::any_of(compiled, has_parts)))
      plan = with_resident_tiles(*graph, std::move(plan), call.sizes, backend_->machine());
    auto prepared = lay_out(graph, std::move(plan), call);
    set.choose_launched(*prepared, call);
    // Launched or not, or the plan would depend on which call came first.
    const std::vector<int> heeded = given ? std::vector<int>() : heeded_groups(*prepared);
    for (const int group : heeded) set.variants[group] = variant_of(group, *prepared, call);
    set.load(*prepared, *backend_, avoids_compiles_);
    const plan::WordLimits before = limits;
    for (const int group : heeded) {
      const plan::Fused& fused = prepared->schedule.groups[group];
      for (const graph::StageId stage : fused.group.stages) {
        const std::pair key(stage, fused.config.kind);
        if (const auto limit = word_limit(fused, *set.kernels[group], before.contains(key)))
          limits[key] = *limit;
      }
    }
    if (limits != before) continue;
    plan::Plan refitted = with_best_depths(*prepared, heeded, set);
    return refitted == prepared->plan ? prepared : lay_out(graph, std::move(refitted), call);
  }
}

}  // namespace headrace::execute
