#include "tune/search.hpp"

#include "tune/descent.hpp"

namespace headrace::tuning {
namespace {

/// The share of the time that has gone at the end of each sweep.
constexpr std::array kSweepEnds{0.5, 0.8, 1.0};

}  // namespace

Tuning search(const Problem& problem, Trials& trials, Contest& contest,
              const std::optional<plan::Plan>& known, int cores, std::span<const Attempt> opening) {
  if (known && *known != contest.best()) contest.invite(*known, "the stored plan");

  const bool share_device = problem.machine.target == plan::Target::cpu;
  Compilers compilers(trials, contest, cores, share_device);
  Descent descent(problem, trials, contest, compilers, opening);
  const double begin = contest.elapsed();
  const double span = contest.seconds_left();
  for (int sweep = 0; sweep < std::ssize(kSweepEnds) && contest.goes_on(); ++sweep) {
    if (descent.sweep(sweep, begin + span * kSweepEnds[sweep]) && sweep > 0) break;
  }
  if (share_device) compilers.abandon();
  Tuning result = contest.run_off();
  compilers.abandon();
  result.elapsed_seconds = contest.elapsed();
  return result;
}

}  // namespace headrace::tuning
