// The search over groups and their configs, one change at a time.
#pragma once

#include <span>
#include <vector>

#include "tune/compilers.hpp"
#include "tune/proposer.hpp"

namespace headrace::tuning {

class Descent {
 public:
  /// It tries `opening` first.
  Descent(const TuningProblem& problem, Trials& trials, TrialRunner& trial_runner,
          Compilers& compilers, std::span<const Attempt> opening);

  /// Tries changes to the best plan until none is promising, or the trial runner's clock shows
  /// `end`. Returns whether it ran out of changes with the plan unmoved.
  bool sweep(int number, double end);

  /// With no compile under way to disturb the timings: gives the configs that lost narrowly or were
  /// replaced a second duel, and refines the depths again.
  void polish();

 private:
  struct Timed {
    Edit edit;
    plan::Plan plan;
    double seconds;
  };

  bool start_next();
  void start(const Attempt& attempt, bool exact);
  void judge(Attempt attempt, const plan::Plan& compiled);
  bool is_current(const Family* family) const;
  /// The fastest of the edit's likeliest depths.
  Timed time_depths(const Edit& edit, const plan::Plan& plan);
  Timed time(const Edit& edit);
  bool challenge(const Attempt& attempt, Timed& timed);
  bool refine_next_depth();
  void refine_depth(Family& family);

  const TuningProblem problem_;
  Trials& trials_;
  TrialRunner& trial_runner_;
  Compilers& compilers_;
  Proposer proposer_;
  int sweep_ = 0;
  bool moved_ = false;
  std::vector<Family*> unrefined_;
  std::vector<Attempt> rivals_;
};

}  // namespace headrace::tuning
