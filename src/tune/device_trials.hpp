#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "execute/executor.hpp"
#include "tune/difference.hpp"
#include "tune/trial_buffers.hpp"
#include "tune/trials.hpp"

namespace headrace::tuning {

/// Runs plans on copies of the arrays of one call, with its long loops cut short.
class DeviceTrials final : public Trials {
 public:
  /// `call` is bound to the other arguments, as written; plans are for its axes in `order`.
  /// Loops are cut until a run takes about `run_seconds`.
  DeviceTrials(const execute::Executor& program, const execute::Call& call, const Bindings& inputs,
               const Bindings& outputs, const Arguments& arguments, plan::Plan default_plan,
               double run_seconds, graph::AxisOrder order = {});

  /// With the step counts that are timed, and the axes in the order.
  graph::Sizes sizes() const;

  void compile(const plan::Plan& plan) override;
  void compile_exact(const plan::Plan& plan) override;
  double run(const plan::Plan& plan) override;
  Verdict check(const plan::Plan& plan, Length length) override;
  int registers(const plan::Plan& plan, const plan::GroupPlan& group) override;
  void lengthen(double seconds) override;

 private:
  /// A call with at most so many steps in each loop.
  struct Cut {
    std::int64_t steps;
    graph::Sizes sizes;
    Bindings outputs;
    Arguments arguments;
  };
  /// An executor, with the plans that it loaded last.
  class Runner {
   public:
    Runner(const DeviceTrials& owner, const execute::Executor& program, bool exact);

    execute::Loaded load(const plan::Plan& plan, const Cut& cut);
    std::optional<execute::Loaded> find(const plan::Plan& plan);
    double run(const plan::Plan& plan, const Cut& cut);

   private:
    const Bindings& inputs_;
    execute::Executor executor_;
    std::mutex mutex_;
    std::list<execute::Loaded> loaded_;  // the latest used first
  };
  /// By block of the outputs.
  using Differences = std::vector<Difference>;

  Cut cut_to(std::int64_t steps) const;
  void choose_cut(double run_seconds);
  /// A guess, for the default plan.
  double seconds_at(std::int64_t steps) const;
  void fetch(Runner& runner, const plan::Plan& plan, const Cut& cut, std::shared_ptr<void>& to);
  /// Of `plan`, run by `runner`, from the default plan, run by `reference`.
  Differences compare(Runner& runner, const plan::Plan& plan, Runner& reference, const Cut& cut);
  Verdict require_equal(const Differences& differences, const Cut& cut) const;

  std::shared_ptr<device::Backend> backend_;
  const graph::Graph graph_;
  const graph::AxisOrder order_;
  const plan::Plan default_plan_;
  const bool is_exact_;
  const bool is_batched_;
  const std::optional<std::size_t> memory_left_;
  TrialBuffers inputs_;
  TrialBuffers outputs_;
  const Cut whole_;
  Cut searched_;
  double searched_seconds_ = 0;
  const Cut* timed_ = &searched_;
  Runner runner_;
  Runner exact_runner_;

  std::shared_ptr<void> expected_;
  std::shared_ptr<void> got_;
  std::pair<const Runner*, std::int64_t> expected_from_{};
  /// By steps: what contraction does to the default plan's outputs.
  std::map<std::int64_t, Differences> rounding_;
  std::unique_ptr<device::Queue> queue_;
};

}  // namespace headrace::tuning
