#include "tune/trial_runner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/fail.hpp"

namespace headrace::tuning {
namespace {

constexpr double kFailed = std::numeric_limits<double>::infinity();

/// What a first run may spend on memory and graphs.
constexpr double kSetUpSeconds = 0.05;
// Ratios to the best plan's time.
constexpr double kClearLoser = 1.3;
constexpr double kContender = 1.03;
constexpr double kWinner = 0.997;
constexpr double kClearWinner = 0.9;
/// Below this, a gain over the default plan might be noise.
constexpr double kWorthKeeping = 0.99;

constexpr double kSampleSeconds = 1.5e-3;
constexpr int kDuelRounds = 3;
constexpr double kRefreshSeconds = 0.2;
constexpr double kRunsBetweenRefreshes = 30;

/// As many as there is time for.
constexpr double kLeastCloseFinalists = 3;
constexpr double kMostCloseFinalists = 24;
constexpr double kRunOffShare = 0.03;
constexpr double kLargestRunOffShare = 0.3;
constexpr double kRunOffRuns = 30;
constexpr int kLeastRunOffRounds = 3;
constexpr int kCarefulRunOffRounds = 12;
constexpr int kMostRunOffRounds = 25;

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
}

Plan public_plan(const plan::Plan& plan) { return Plan(std::make_shared<plan::Plan>(plan)); }

}  // namespace

TrialRunner::TrialRunner(Trials& trials, plan::Plan default_plan, const TuneOptions& options,
                         Clock::time_point start)
    : trials_(trials),
      options_(options),
      start_(start),
      default_(std::move(default_plan)),
      best_(default_),
      state_{public_plan(best_)} {
  best_seconds_ = state_.default_seconds = sample(best_, 2, 10 * kSampleSeconds);
  refreshed_ = Clock::now();
  state_.plans_timed = 1;
  state_.note = "the default plan";
}

double TrialRunner::champion_seconds() const {
  return waiting_champion_ ? waiting_champion_->seconds : best_seconds_;
}

void TrialRunner::go_on_from(Entrant entrant) {
  waiting_champion_ = champion();
  if (waiting_champion_->plan == entrant.plan) {
    entrant = *waiting_champion_;
    waiting_champion_.reset();
  }
  best_ = std::move(entrant.plan);
  best_seconds_ = entrant.seconds;
  refreshed_ = {};
}

double TrialRunner::run_off_seconds() const {
  return std::min(kRunOffShare * options_.seconds + kRunOffRuns * champion_seconds(),
                  kLargestRunOffShare * options_.seconds);
}

double TrialRunner::seconds_left() const {
  if (stopped_) return 0;
  return std::max(options_.seconds - run_off_seconds() - 2 * check_seconds_ - elapsed(), 0.0);
}

bool TrialRunner::goes_on() {
  state_.tuned_seconds = champion_seconds();
  state_.elapsed_seconds = elapsed();
  if (!stopped_ && options_.progress) stopped_ = !options_.progress(state_);
  return seconds_left() > 0;
}

// Other work only ever adds to a time, so a low quantile is steadier than the median.
double TrialRunner::sample(const plan::Plan& plan, int runs, double seconds) {
  std::vector<double> times;
  for (double total = 0; std::ssize(times) < runs || total < seconds; total += times.back())
    times.push_back(trials_.run(plan));
  return quantile(times, 0.3);
}

/// Clocks drift, and so does the load that the compilers put on the host.
void TrialRunner::refresh_best() {
  if (seconds_since(refreshed_) < kRefreshSeconds + kRunsBetweenRefreshes * best_seconds_) return;
  best_seconds_ = std::min(sample(best_, 2, kSampleSeconds), kContender * best_seconds_);
  refreshed_ = Clock::now();
}

void TrialRunner::add_fault(const plan::Plan& plan, const std::string& what) {
  faulty_.push_back(plan);
  state_.faults.push_back(
      fmt::format("a bug in Headrace: a legal plan was not used, because {}. The plan:\n{}", what,
                  to_json(plan)));
}

void TrialRunner::report(const plan::Plan& plan, const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const CompileError& failure) {
    goes_on();  // the signal that stops a search may end a compiler too
    if (!stopped_) add_fault(plan, fmt::format("it did not compile: {}", failure.what()));
  } catch (const InternalError& failure) {
    add_fault(plan, failure.what());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the plan is not legal, or too large
  }
}

template <class Action>
auto TrialRunner::guarded(const plan::Plan& plan, Action action)
    -> std::optional<decltype(action())> {
  try {
    trials_.compile(plan);
  } catch (...) {
    report(plan, std::current_exception());
    return std::nullopt;
  }
  try {
    return action();
  } catch (const OutOfMemory&) {
    return std::nullopt;
  } catch (const Error& error) {
    add_fault(plan, fmt::format("its run failed: {}", error.what()));
  }
  try {
    trials_.run(default_);
  } catch (const Error&) {
    fail<InternalError>("the device is lost: {}", state_.faults.back());
  }
  return std::nullopt;
}

double TrialRunner::time(const plan::Plan& plan, const std::string& note) {
  meanwhile();
  refresh_best();
  const auto measure = [&] {
    const double first = trials_.run(plan);
    if (first > kClearLoser * best_seconds_ + kSetUpSeconds) return first;
    const double second = std::min(first, trials_.run(plan));
    if (second > kSampleSeconds) return second;
    const double care = second > kClearLoser * best_seconds_ ? 0 : 1;
    return std::min(sample(plan, 1, care * kSampleSeconds), kContender * second);
  };
  const double seconds = guarded(plan, measure).value_or(kFailed);
  ++state_.plans_timed;
  state_.note = fmt::format("{} takes {:.4g} ms", note, 1e3 * seconds);
  goes_on();
  return seconds;
}

Verdict::Kind TrialRunner::check(const plan::Plan& plan, Length length) {
  const Clock::time_point began = Clock::now();
  const auto verdict = guarded(plan, [&] { return trials_.check(plan, length); });
  const double took = seconds_since(began);
  check_seconds_ = check_seconds_ == 0 ? took : (check_seconds_ + took) / 2;
  if (verdict && verdict->kind == Verdict::Kind::wrong) add_fault(plan, verdict->why);
  return verdict ? verdict->kind : Verdict::Kind::wrong;
}

TrialRunner::Outcome TrialRunner::challenge(const plan::Plan& plan, double& seconds) {
  if (seconds > kContender * best_seconds_ || plan == best_) return Outcome::lost;
  const auto duel = [&] {
    const int runs = best_seconds_ > kSampleSeconds ? 1 : 3;
    std::vector<double> ours;
    std::vector<double> theirs;
    for (int round = 0; round < kDuelRounds; ++round) {
      meanwhile();
      ours.push_back(sample(best_, runs, kSampleSeconds));
      theirs.push_back(sample(plan, runs, kSampleSeconds));
      const double lead =
          std::ranges::min(theirs) / std::min(best_seconds_, std::ranges::min(ours));
      if (lead < kClearWinner || (round > 0 && lead > kContender)) break;
    }
    best_seconds_ = std::min(quantile(ours, 0.3), kContender * best_seconds_);
    refreshed_ = Clock::now();
    return quantile(theirs, 0.3);
  };
  seconds = guarded(plan, duel).value_or(kFailed);
  if (seconds < kContender * champion_seconds()) close_.push_back({plan, seconds});
  if (seconds > kWinner * best_seconds_) return Outcome::lost;
  if (seconds > kWinner * champion_seconds()) {
    go_on_from({plan, seconds});
    return Outcome::won;
  }

  const Verdict::Kind verdict = check(plan, Length::brief);
  if (verdict == Verdict::Kind::needs_exact) return Outcome::needs_exact;
  if (verdict == Verdict::Kind::wrong) {
    seconds = kFailed;
    return Outcome::lost;
  }
  best_ = plan;
  best_seconds_ = seconds;
  waiting_champion_.reset();
  state_.plan = public_plan(best_);
  state_.note = fmt::format("that is the best so far, at {:.4g} ms", 1e3 * seconds);
  goes_on();
  return Outcome::won;
}

bool TrialRunner::compile_exact(const plan::Plan& plan) {
  try {
    trials_.compile_exact(plan);
    return true;
  } catch (...) {
    report(plan, std::current_exception());
    return false;
  }
}

Entrant TrialRunner::invite(const plan::Plan& plan, const std::string& note) {
  invited_.push_back(plan);
  double seconds = time(plan, note);
  if (challenge(plan, seconds) == Outcome::needs_exact && compile_exact(plan))
    challenge(plan, seconds);
  return {plan, seconds};
}

std::vector<plan::Plan> TrialRunner::finalists() {
  std::vector<plan::Plan> plans{default_};
  const auto admit = [&](const plan::Plan& plan) {
    const bool is_new = std::ranges::count(plans, plan) + std::ranges::count(faulty_, plan) == 0;
    if (is_new) plans.push_back(plan);
    return is_new;
  };
  admit(best_);
  for (const plan::Plan& plan : invited_) admit(plan);
  std::ranges::sort(close_, {}, &Entrant::seconds);
  const double each = kCarefulRunOffRounds * std::max(2 * kSampleSeconds, 3 * best_seconds_);
  const auto most = static_cast<std::size_t>(
      std::clamp(run_off_seconds() / each, kLeastCloseFinalists, kMostCloseFinalists));
  std::size_t admitted = 0;
  for (const Entrant& entrant : close_) {
    if (stopped_ || admitted == most) break;
    admitted += admit(entrant.plan) ? 1 : 0;
  }
  return plans;
}

std::vector<Entrant> TrialRunner::time_in_turn(const std::vector<plan::Plan>& plans) {
  const double end = stopped_ ? 0 : options_.seconds - 2 * check_seconds_;
  const int runs = best_seconds_ > kSampleSeconds ? 1 : 3;
  std::vector<std::vector<double>> times(plans.size());
  double round_seconds = 0;
  for (int round = 0; round < kMostRunOffRounds; ++round) {
    if (round >= kLeastRunOffRounds && elapsed() + 2 * round_seconds > end) break;
    const Clock::time_point began = Clock::now();
    for (std::size_t index = 0; index < plans.size(); ++index) {
      const auto measure = [&] { return sample(plans[index], runs, kSampleSeconds); };
      const bool failed = round > 0 && std::isinf(times[index].back());
      times[index].push_back(failed ? kFailed : guarded(plans[index], measure).value_or(kFailed));
    }
    round_seconds = seconds_since(began);
  }
  std::vector<Entrant> entrants;
  entrants.reserve(plans.size());
  for (std::size_t index = 0; index < plans.size(); ++index) {
    const bool failed = std::isinf(times[index].back());
    entrants.push_back({plans[index], failed ? kFailed : quantile(times[index], 0.5)});
  }
  return entrants;
}

bool TrialRunner::passes_final_checks(const plan::Plan& plan) {
  for (const Length length : {Length::brief, Length::timed}) {
    if (length == Length::brief && plan == best_) continue;
    Verdict::Kind verdict = check(plan, length);
    // Only the plan that won its duels is worth a compile past the budget.
    if (verdict == Verdict::Kind::needs_exact && plan == best_ && compile_exact(plan)) {
      verdict = check(plan, length);
    }
    if (verdict != Verdict::Kind::agrees) return false;
  }
  return true;
}

Tuning TrialRunner::run_off() {
  go_on_from(champion());
  const std::vector<plan::Plan> plans = finalists();
  std::vector<Entrant> entrants{{default_, state_.default_seconds}};
  if (plans.size() > 1) {
    trials_.lengthen(run_off_seconds() / kRunOffRuns);
    entrants = time_in_turn(plans);
  }
  Entrant winner = entrants.front();
  state_.default_seconds = winner.seconds;
  std::ranges::stable_sort(entrants, {}, &Entrant::seconds);
  for (const Entrant& entrant : entrants) {
    if (entrant.seconds >= kWorthKeeping * state_.default_seconds) break;
    if (!passes_final_checks(entrant.plan)) continue;
    winner = entrant;
    break;
  }
  state_.plan = public_plan(winner.plan);
  state_.tuned_seconds = winner.seconds;
  state_.elapsed_seconds = elapsed();
  state_.note = fmt::format("a run-off of {} plans", plans.size());
  return state_;
}

}  // namespace headrace::tuning
