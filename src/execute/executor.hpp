// What stands behind a Program: prepared shapes and idle workspaces, shared by its threads.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "execute/default_plans.hpp"
#include "execute/workspace.hpp"
#include "passes/order_axes.hpp"

namespace headrace::execute {

/// Gives the plan for shapes that are new, or nothing for the default one. Thread-safe.
using PlanSource =
    std::function<std::optional<plan::Plan>(const graph::Graph&, const graph::Sizes&)>;

/// A plan that is ready to run, with its kernels by kernel spec.
struct Loaded {
  std::shared_ptr<const Prepared> prepared;
  std::vector<const device::Kernel*> kernels;
};

/// All that `enqueue` needs.
struct Launchable {
  /// It has no parts, whose tables would have to be in the scratch.
  std::shared_ptr<const Prepared> prepared;
  std::int64_t scratch_bytes;
};

class Executor {
 public:
  Executor(graph::Graph graph, std::shared_ptr<device::Backend> backend, Options options,
           PlanSource plans = {}, ChainContents chain_contents = ChainContents::linked_groups);

  Call bound(const Bindings& inputs, const Bindings& outputs, const Arguments& arguments) const;
  Call bound(const Shapes& inputs, const Arguments& arguments) const;
  /// Has a bound call take its axes in the order of memory.
  void follow_memory(Call& call);
  /// Later calls take this order, however their arrays lie.
  void keep_order(graph::AxisOrder order) { kept_order_ = std::move(order); }
  void avoid_compiles() { default_plans_.compile_ahead(); }
  std::shared_ptr<const graph::Graph> graph_in(const graph::AxisOrder& order) const;

  std::shared_ptr<device::Event> run(Stream stream, const Bindings& inputs, const Bindings& outputs,
                                     const Arguments& arguments, const Windows& windows = {});
  Launchable prepare_launches(const Call& call, KernelSet& set);
  void enqueue(const Launchable& launchable, Stream stream, std::span<std::byte> scratch,
               const Bindings& inputs, const Bindings& outputs, const Arguments& arguments);
  /// Throws the error of a run that has ended, and that nobody can wait for.
  void check() { reports_.check(); }

  Shapes output_shapes(const Shapes& inputs, const Arguments& arguments) const;
  plan::Plan plan(const Shapes& inputs, const Arguments& arguments);
  plan::Plan plan(const Call& call);
  std::string explain(const Shapes& inputs, const Arguments& arguments);

  /// Compiles all that this call would need under `plan`. Nothing runs, and nothing is kept.
  Loaded load(plan::Plan plan, const Call& call);
  /// Later runs at its shapes use it.
  void adopt(std::shared_ptr<const Prepared> prepared);

  const graph::Graph& graph() const { return *graph_; }
  const std::shared_ptr<device::Backend>& backend() const { return backend_; }
  const Options& options() const { return options_; }
  ChainContents chain_contents() const { return chain_contents_; }

 private:
  class Lease;

  device::Timeline* timeline() const {
    return options_.trace ? internals(*options_.trace) : nullptr;
  }

  /// Plans for the call if its shapes are new, and loads the kernels that it launches.
  std::shared_ptr<const Prepared> prepare(const Call& call, KernelSet& set);
  std::shared_ptr<const Prepared> find_prepared(const Call& call);
  std::shared_ptr<const Prepared> plan_anew(const Call& call);
  std::shared_ptr<const Prepared> lay_out(const std::shared_ptr<const graph::Graph>& graph,
                                          plan::Plan plan, const Call& call) const;
  void remember(std::shared_ptr<const Prepared> prepared);
  /// Whether a plan for the written axes was adopted or stored.
  bool has_chosen_plan(const graph::Sizes& sizes);

  /// Throws, with the reason, if the call takes more than launches.
  void require_only_launches(const Call& call, std::string_view verb) const;
  void capture_run(Workspace& workspace, device::Capture& capture);

  std::shared_ptr<const graph::Graph> graph_;
  std::shared_ptr<device::Backend> backend_;
  Options options_;
  PlanSource plans_;
  ChainContents chain_contents_;
  DefaultPlans default_plans_;
  /// Nothing where runs keep the written axes: plans name those, and a limit is met along them.
  std::optional<passes::AxisFreedom> freedom_;
  std::optional<graph::AxisOrder> kept_order_;
  std::mutex mutex_;
  std::map<std::vector<graph::Extents>, bool> has_chosen_plan_;
  std::list<std::shared_ptr<const Prepared>> prepared_;  // the latest used first
  Reports reports_;
  std::list<Workspace> idle_;  // last, so that they drain before the reports are read
};

}  // namespace headrace::execute
