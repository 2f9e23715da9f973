#include "tune/part_search.hpp"

#include <algorithm>
#include <cmath>

#include "device/parallel.hpp"
#include "tune/descent.hpp"

namespace headrace::tuning {
namespace {

// Ratios of time beyond which a plan is dropped: to the same groups kernel by kernel, before and
// after every model is tried; to the best part; and to the best plan, for a second look.
constexpr double kHopelessAtFirst = 2.5;
constexpr double kHopeless = 1.5;
constexpr double kBehindOtherParts = 1.2;
constexpr double kTooFarForSecondLook = 1.15;

constexpr std::array kScreenedDoublings{4, 2, 1, 0};
constexpr int kMostSweeps = 3;
/// Of a second look's time; the rest is for the grains of the groups that it finds.
constexpr double kShareForGroups = 0.92;

}  // namespace

PartSearch::PartSearch(const TuningProblem& problem, Trials& trials, TrialRunner& trial_runner,
                       Compilers& compilers)
    : problem_(problem), trials_(trials), trial_runner_(trial_runner), compilers_(compilers) {}

void PartSearch::enter_present_groups() {
  const auto [groups, seconds] = trial_runner_.present();
  if (compilers_.shares_device()) compiled_.clear();  // a newer plan costs no more to try
  for (const Coverage coverage : hopeful_) {
    const Seed seed{in_parts(problem_, groups, seconds, coverage), coverage, seconds};
    if (seed.plan.parts.empty() || std::ranges::count(entered_, seed.plan) > 0) continue;
    const double bulk = bulk_of_parts(problem_, seed.plan);
    if (!compilers_.has_time_for(bulk)) continue;
    if (bulk == 0) {
      compiled_.push_back(seed);
      continue;
    }
    entered_.push_back(seed.plan);
    const auto then = [this, seed, token = under_way_] { compiled_.push_back(seed); };
    compilers_.start({seed.plan, bulk, then});
  }
}

std::optional<Entrant> PartSearch::fastest(const Plans& plans) {
  if (!trial_runner_.goes_on()) return std::nullopt;
  // Laying out a part's tasks takes longer than running them. The timing reports any error.
  device::parallel_ranges(std::ssize(plans), [&](std::int64_t begin, std::int64_t end) {
    for (const plan::Plan& plan : std::span(plans).subspan(begin, end - begin)) {
      try {
        trials_.compile(plan);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      }
    }
  });
  std::optional<Entrant> best;
  for (const plan::Plan& plan : plans) {
    if (!trial_runner_.goes_on()) break;
    const double seconds = trial_runner_.time(plan, describe_parts(plan));
    if (std::isfinite(seconds) && (!best || seconds < best->seconds)) best = {plan, seconds};
  }
  return best;
}

std::vector<Entrant> PartSearch::screen(const Seed& seed) {
  Plans by_grain;
  for (const int doublings : kScreenedDoublings) {
    plan::Plan plan = with_doubled_grains(problem_, seed.plan, doublings);
    if (std::ranges::count(by_grain, plan) == 0) by_grain.push_back(std::move(plan));
  }
  std::vector<Entrant> runners;
  for (const plan::Scheduler scheduler : schedulers_for(problem_)) {
    Plans plans;
    for (const plan::Plan& plan : by_grain)
      plans.push_back(with_setting(plan, &plan::Part::scheduler, scheduler));
    const std::optional<Entrant> megakernel = fastest(plans);
    if (!megakernel || megakernel->seconds > kHopelessAtFirst * seed.seconds_apart) continue;

    plans.clear();
    for (const plan::Model model : models_for(problem_, seed.plan))
      plans.push_back(with_setting(megakernel->plan, &plan::Part::model, model));
    const Entrant runner = fastest(plans).value_or(*megakernel);
    if (runner.seconds < kHopeless * seed.seconds_apart) runners.push_back(runner);
  }
  if (runners.empty()) std::erase(hopeful_, seed.coverage);
  return runners;
}

bool PartSearch::challenge(Entrant& entrant) {
  TrialRunner::Outcome outcome = trial_runner_.challenge(entrant.plan, entrant.seconds);
  if (outcome == TrialRunner::Outcome::needs_exact) {
    const bool settled = compilers_.has_time_for(bulk_of_parts(problem_, entrant.plan) + 2) &&
                         trial_runner_.compile_exact(entrant.plan);
    if (settled) outcome = trial_runner_.challenge(entrant.plan, entrant.seconds);
  }
  return outcome == TrialRunner::Outcome::won;
}

void PartSearch::keep_if_best(const Entrant& entrant) {
  if (!best_ || entrant.seconds < best_->seconds) best_ = entrant;
}

bool PartSearch::turn_knobs(double end) {
  bool moved = false;
  for (const Knob& knob : knobs_of(problem_, trial_runner_.best())) {
    if (trial_runner_.elapsed() > end) break;
    std::optional<Entrant> other = fastest(turned(problem_, trial_runner_.best(), knob));
    if (other && challenge(*other)) moved = true;
  }
  return moved;
}

// The runners take their sweeps in turn, so that none spends the time of a better one.
void PartSearch::descend(std::vector<Entrant> runners, double end) {
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    std::ranges::sort(runners, {}, &Entrant::seconds);
    for (const Entrant& runner : std::exchange(runners, {})) {
      if (runner.seconds > kHopeless * trial_runner_.champion().seconds ||
          runner.seconds > kBehindOtherParts * best_.value_or(runner).seconds)
        break;
      trial_runner_.go_on_from(runner);
      if (turn_knobs(end)) runners.push_back(trial_runner_.present());
      keep_if_best(trial_runner_.present());
    }
  }
}

void PartSearch::sweep(double end) {
  if (compiled_.empty()) return;
  compilers_.free_device();
  const Entrant before = trial_runner_.present();
  trial_runner_.go_on_from(trial_runner_.champion());
  std::vector<Entrant> runners;
  for (const Seed& seed : std::exchange(compiled_, {}))
    std::ranges::move(screen(seed), std::back_inserter(runners));
  std::ranges::sort(runners, {}, &Entrant::seconds);
  for (Entrant& runner : runners) challenge(runner);
  descend(std::move(runners), end);
  trial_runner_.go_on_from(before);
}

// A bound on the blocks is part of the kernel, as it sets how many registers a thread may have.
void PartSearch::try_block_counts(Compilers& compilers) {
  if (compilers.shares_device()) return;
  const double bulk = bulk_of_parts(problem_, trial_runner_.best());
  for (const int blocks : {1, 2}) {
    const plan::Plan plan = with_setting(trial_runner_.best(), &plan::Part::blocks, blocks);
    const auto then = [this, plan] {
      // Only while the groups are the same, or the descent would lose track of them.
      if (plan.groups != trial_runner_.best().groups) return;
      Entrant entrant{plan, trial_runner_.time(plan, describe_parts(plan))};
      challenge(entrant);
    };
    if (compilers.has_time_for(bulk)) compilers.start({plan, bulk, then});
  }
}

void PartSearch::look_again(double end) {
  if (own_compilers_ || !best_ || !trial_runner_.goes_on() ||
      best_->seconds > kTooFarForSecondLook * trial_runner_.champion().seconds)
    return;
  compilers_.free_device();
  const Entrant before = trial_runner_.present();
  trial_runner_.go_on_from(*best_);
  own_compilers_ = compilers_.another();
  try_block_counts(*own_compilers_);
  Descent descent(problem_, trials_, trial_runner_, *own_compilers_, {});
  const double groups_end = std::lerp(trial_runner_.elapsed(), end, kShareForGroups);
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    if (descent.sweep(sweep, groups_end)) break;
  }
  own_compilers_->cancel();

  keep_if_best(trial_runner_.present());
  Plans plans;
  for (const plan::Scheduler scheduler : schedulers_for(problem_))
    plans.push_back(with_setting(trial_runner_.best(), &plan::Part::scheduler, scheduler));
  if (std::optional<Entrant> other = fastest(plans)) challenge(*other);
  descend({trial_runner_.present()}, end);
  trial_runner_.go_on_from(before);
}

}  // namespace headrace::tuning
