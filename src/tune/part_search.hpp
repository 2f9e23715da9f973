// The search among plans with parts: execution model, scheduler, grains and shares.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "tune/compilers.hpp"
#include "tune/dispatches.hpp"

namespace headrace::tuning {

/// Each call leaves the trial runner to go on from the plan that it went on from before.
class PartSearch {
 public:
  /// `compilers` are those of the search kernel by kernel, which serves them.
  PartSearch(const TuningProblem& problem, Trials& trials, TrialRunner& trial_runner,
             Compilers& compilers);

  /// Starts to compile the trial runner's present groups as parts, unless such parts were clear
  /// losers.
  void enter_present_groups();
  /// Takes a plan that is compiled and timed already.
  void enter(const Entrant& entrant) { keep_if_best(entrant); }
  bool expects_more() const { return under_way_.use_count() > 1 || !compiled_.empty(); }

  /// Tries the models and schedulers of what has compiled, and descends from those that come
  /// close, until the trial runner's clock shows `end`.
  void sweep(double end);
  /// Searches groups and configs again under the best part, if that is near the best plan. Once.
  void look_again(double end);

 private:
  struct Seed {
    plan::Plan plan;
    Coverage coverage;
    /// Of its groups, kernel by kernel.
    double seconds_apart;
  };

  /// The fastest of plans that need no compile.
  std::optional<Entrant> fastest(const Plans& plans);
  /// The best plan for each scheduler, but for clear losers.
  std::vector<Entrant> screen(const Seed& seed);
  void descend(std::vector<Entrant> runners, double end);
  bool turn_knobs(double end);
  /// Challenges the trial runner's present plan, with exact kernels if need be.
  bool challenge(Entrant& entrant);
  void try_block_counts(Compilers& compilers);
  void keep_if_best(const Entrant& entrant);

  const TuningProblem problem_;
  Trials& trials_;
  TrialRunner& trial_runner_;
  Compilers& compilers_;
  Plans entered_;
  /// Each job holds a copy until it is served, refused or dropped.
  const std::shared_ptr<bool> under_way_ = std::make_shared<bool>();
  std::vector<Seed> compiled_;
  std::vector<Coverage> hopeful_{Coverage::all, Coverage::brief_launches};
  std::optional<Entrant> best_;
  /// Those of the second look, which may take a while to end once cancelled.
  std::unique_ptr<Compilers> own_compilers_;
};

}  // namespace headrace::tuning
