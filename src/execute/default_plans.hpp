// Settles the default plans of a program's shapes with the compiler.
#pragma once

#include <mutex>
#include <set>

#include "execute/kernel_set.hpp"

namespace headrace::execute {

class DefaultPlans {
 public:
  /// The first two must outlive it.
  DefaultPlans(device::Backend& backend, const Options& options, ChainContents chain_contents)
      : backend_(backend), options_(options), chain_contents_(chain_contents) {}

  /// The first shape then compiles plans for large and for small arrays beside its own. Later
  /// shapes take the cheapest of those, and compile nothing.
  void compile_ahead() { compiles_ahead_ = true; }

  /// `graph` has the call's order of axes. Thread-safe.
  std::shared_ptr<const Prepared> prepare(const std::shared_ptr<const graph::Graph>& graph,
                                          const Call& call);

 private:
  struct Attempt;
  struct Repertoire {
    graph::AxisOrder order;
    std::vector<plan::Plan> plans{};
    /// Of the kernels that are compiled.
    std::set<std::string> sources{};
  };

  std::optional<Attempt> from_repertoire(const std::shared_ptr<const graph::Graph>& graph,
                                         const Call& call);
  std::vector<Attempt> attempts_for(const graph::Graph& graph, const Call& call) const;
  Repertoire compile_plans(const std::shared_ptr<const graph::Graph>& graph,
                           std::span<Attempt> attempts) const;
  std::shared_ptr<const Prepared> lay_out(const std::shared_ptr<const graph::Graph>& graph,
                                          plan::Plan plan, const Attempt& attempt) const;

  device::Backend& backend_;
  const Options& options_;
  ChainContents chain_contents_;
  bool compiles_ahead_ = false;
  std::mutex mutex_;
  std::vector<std::shared_ptr<const Repertoire>> repertoires_;
};

}  // namespace headrace::execute
