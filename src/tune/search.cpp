#include "tune/search.hpp"

#include "tune/descent.hpp"
#include "tune/part_search.hpp"

namespace headrace::tuning {
namespace {

/// The share of the time that has gone at the end of each sweep.
constexpr std::array kSweepEnds{0.35, 0.6, 1.0};
/// The most that one round of parts takes, where they are no clear losers.
constexpr double kShareForParts = 0.08;
/// Where compiles ran beside the timings.
constexpr double kShareForPolish = 0.04;

}  // namespace

Tuning search(const TuningProblem& problem, Trials& trials, TrialRunner& trial_runner,
              const std::optional<plan::Plan>& known, int cores, std::span<const Attempt> opening) {
  Compilers compilers(trials, trial_runner, cores, problem.machine.target == plan::Target::cpu);
  PartSearch parts(problem, trials, trial_runner, compilers);
  if (known && *known != trial_runner.best()) {
    const Entrant untuned = trial_runner.present();
    const Entrant stored = trial_runner.invite(*known, "the stored plan");
    if (!known->parts.empty()) {
      parts.enter(stored);
      trial_runner.go_on_from(untuned);
    }
  }

  Descent descent(problem, trials, trial_runner, compilers, opening);
  const double begin = trial_runner.elapsed();
  const double span =
      trial_runner.seconds_left() * (compilers.shares_device() ? 1 : 1 - kShareForPolish);
  const double for_parts = span * kShareForParts;
  parts.enter_present_groups();
  for (int sweep = 0; sweep < std::ssize(kSweepEnds) && trial_runner.goes_on(); ++sweep) {
    const bool is_last = sweep + 1 == std::ssize(kSweepEnds);
    const double end = begin + span * kSweepEnds[sweep];
    const bool settled =
        descent.sweep(sweep, end - (is_last && parts.expects_more() ? for_parts : 0));
    if (!is_last || compilers.shares_device()) parts.enter_present_groups();
    parts.sweep(trial_runner.elapsed() + for_parts);
    if (sweep > 0) parts.look_again(begin + span);
    if (settled && sweep > 0 && !parts.expects_more()) break;
  }
  compilers.cancel();
  if (!compilers.shares_device()) descent.polish();
  compilers.cancel();
  return trial_runner.run_off();
}

}  // namespace headrace::tuning
