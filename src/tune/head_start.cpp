#include "tune/head_start.hpp"

#include "device/cancellation.hpp"
#include "plan/default_plan.hpp"

namespace headrace::tuning {

// A failure stays in its future: the search compiles each of these plans again, and meets it then.
HeadStart::HeadStart(const TuningProblem& problem, int cores, double seconds,
                     const std::function<void(const plan::Plan&)>& compile)
    : proposer_(problem) {
  const plan::Plan guess = plan::default_plan(problem.graph, problem.sizes, problem.machine);
  const std::int64_t idle_cores = cores - 2 - std::ssize(guess.groups);
  if (idle_cores <= 0) return;
  proposer_.set_out_from(guess, 1, 0);
  const auto affordable = [&](double bulk) { return kAssumedSecondsPerBulk * bulk < seconds; };
  while (std::ssize(attempts_) < idle_cores) {
    const std::optional<Attempt> attempt = proposer_.next(affordable);
    if (!attempt) break;
    attempts_.push_back(*attempt);
    compiles_.push_back(std::async(
        std::launch::async,
        [compile, token = cancellation_.get_token(), plan = edited(guess, attempt->edit).value()] {
          const device::CancellationScope scope(token);
          compile(plan);
        }));
  }
}

}  // namespace headrace::tuning
