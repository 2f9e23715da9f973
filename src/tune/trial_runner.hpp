// Keeps the clock and the best plan, and decides by timing whether another is better.
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <headrace/tune.hpp>

#include "tune/trials.hpp"

namespace headrace::tuning {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Entrant {
  plan::Plan plan;
  double seconds;
};

class TrialRunner {
 public:
  enum class Outcome { lost, won, needs_exact };

  /// The budget of `options` began at `start`.
  TrialRunner(Trials& trials, plan::Plan default_plan, const TuneOptions& options,
              Clock::time_point start);

  /// The plan to beat in the present line of search.
  const plan::Plan& best() const { return best_; }
  double best_seconds() const { return best_seconds_; }
  Entrant present() const { return {best_, best_seconds_}; }
  /// The fastest plan of all lines that has passed its check.
  Entrant champion() const { return waiting_champion_.value_or(present()); }
  /// Takes up another line of search, from a plan that may be slower than the champion.
  void go_on_from(Entrant entrant);
  double elapsed() const { return seconds_since(start_); }
  /// For searching, before the run-off has to begin; 0 once the caller has had enough.
  double seconds_left() const;
  /// Reports progress.
  bool goes_on();
  /// Is called between timings.
  std::function<void()> meanwhile = [] {};

  /// A run's seconds, with less care the further it is behind; infinite if it fails.
  double time(const plan::Plan& plan, const std::string& note);
  /// Makes it the plan to beat if it is faster side by side. To become the champion as well, its
  /// outputs must pass. Updates `seconds`.
  Outcome challenge(const plan::Plan& plan, double& seconds);
  /// Lets it challenge at once, and take part in the run-off however it did.
  Entrant invite(const plan::Plan& plan, const std::string& note);
  /// False if it fails.
  bool compile_exact(const plan::Plan& plan);
  /// Records an error of compiling or running, if it is a fault of ours.
  void report(const plan::Plan& plan, const std::exception_ptr& error);

  /// Times the best plans and the default in turn, and checks the winner.
  Tuning run_off();

 private:
  double sample(const plan::Plan& plan, int runs, double seconds);
  void refresh_best();
  void add_fault(const plan::Plan& plan, const std::string& what);
  /// Gives nothing if `action` throws, and reports that.
  template <class Action>
  auto guarded(const plan::Plan& plan, Action action) -> std::optional<decltype(action())>;
  Verdict::Kind check(const plan::Plan& plan, Length length);
  double champion_seconds() const;
  bool passes_final_checks(const plan::Plan& plan);
  std::vector<plan::Plan> finalists();
  std::vector<Entrant> time_in_turn(const std::vector<plan::Plan>& plans);
  double run_off_seconds() const;

  Trials& trials_;
  const TuneOptions& options_;
  const Clock::time_point start_;
  const plan::Plan default_;
  plan::Plan best_;
  double best_seconds_ = 0;
  /// While it is not `best_`.
  std::optional<Entrant> waiting_champion_;
  Clock::time_point refreshed_;
  double check_seconds_ = 0;
  bool stopped_ = false;
  std::vector<Entrant> close_;
  std::vector<plan::Plan> invited_;
  std::vector<plan::Plan> faulty_;
  Tuning state_;
};

}  // namespace headrace::tuning
