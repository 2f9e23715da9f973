#include "tune/descent.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "tune/dispatches.hpp"

namespace headrace::tuning {
namespace {

/// The share of a run that a family must take for its depth to be refined.
constexpr double kLeastRefinedShare = 0.01;
/// A config that is this far behind at the model's depth gets no other.
constexpr double kHopelessRatio = 1.3;
/// Compiles disturb a timing by about this share.
constexpr double kNarrowLoss = 0.02;
constexpr std::size_t kLikelyDepths = 3;
/// From coarse to fine.
constexpr std::array kDepthFactors{2.0, 1.4, 1.15, 1.06};

Edit with_depth(Edit edit, int depth) {
  for (plan::GroupPlan& group : edit) group.config.depth = depth;
  return edit;
}

/// Some kernels hold several groups, so a change elsewhere may call for another.
bool have_same_joint_kernels(const plan::Plan& a, const plan::Plan& b) {
  const bool on_gpu = a.target == plan::Target::gpu;
  const auto alike = [&](const plan::GroupPlan& x, const plan::GroupPlan& y) {
    return x.stages == y.stages && (!on_gpu || x.membership.part == 0 ||
                                    without_depth(x.config) == without_depth(y.config));
  };
  return a.parts == b.parts && std::ranges::equal(a.groups, b.groups, alike);
}

}  // namespace

Descent::Descent(const TuningProblem& problem, Trials& trials, TrialRunner& trial_runner,
                 Compilers& compilers, std::span<const Attempt> opening)
    : problem_(problem),
      trials_(trials),
      trial_runner_(trial_runner),
      compilers_(compilers),
      proposer_(problem) {
  proposer_.set_out_from(trial_runner_.best(), trial_runner_.best_seconds(), 0);
  for (const Attempt& earlier : opening) {
    Attempt attempt = proposer_.adopt(earlier);
    attempt.bulk = 0;  // what is left of its compile says nothing of others
    start(attempt, false);
  }
}

bool Descent::sweep(int number, double end) {
  sweep_ = number;
  moved_ = false;
  proposer_.set_out_from(trial_runner_.best(), trial_runner_.best_seconds(), sweep_);
  unrefined_ = proposer_.families();
  const auto keep_compiling = [this] { compilers_.fill([this] { return start_next(); }); };
  trial_runner_.meanwhile = keep_compiling;
  bool exhausted = false;
  while (!exhausted && trial_runner_.goes_on() && trial_runner_.elapsed() < end) {
    if (compilers_.is_idle() && refine_next_depth()) continue;
    keep_compiling();
    // The end of a sweep belongs to the depths, which take no compile.
    const bool closing = end - trial_runner_.elapsed() < 0.03 * end;
    if (closing && refine_next_depth()) continue;
    if (compilers_.serve() || refine_next_depth()) continue;
    exhausted = !compilers_.wait_briefly();
  }
  trial_runner_.meanwhile = [] {};
  return exhausted && !moved_;
}

void Descent::polish() {
  for (std::vector<Attempt> rivals = std::exchange(rivals_, {}); !rivals.empty();
       rivals.pop_back()) {
    if (!trial_runner_.goes_on()) return;
    const Attempt& rival = rivals.back();
    const std::optional<plan::Plan> plan = edited(trial_runner_.best(), rival.edit);
    if (!plan || !is_current(rival.family) || !have_same_joint_kernels(*plan, trial_runner_.best()))
      continue;
    Timed timed = time(rival.edit);
    challenge(rival, timed);
  }
  unrefined_ = proposer_.families();
  while (trial_runner_.goes_on() && refine_next_depth()) {
  }
}

bool Descent::start_next() {
  if (!compilers_.has_time_for(bulk_of_parts(problem_, trial_runner_.best()))) return false;
  const std::optional<Attempt> attempt =
      proposer_.next([this](double bulk) { return compilers_.has_time_for(bulk); });
  if (attempt) start(*attempt, false);
  return attempt.has_value();
}

void Descent::start(const Attempt& attempt, bool exact) {
  const std::optional<plan::Plan> plan = edited(trial_runner_.best(), attempt.edit);
  if (!plan) return;
  const auto then = [this, attempt, plan = *plan] { judge(attempt, plan); };
  compilers_.start({*plan, std::max(attempt.bulk, bulk_of_parts(problem_, *plan)), then, exact});
}

bool Descent::is_current(const Family* family) const {
  return std::ranges::count(proposer_.families(), family) > 0;
}

void Descent::judge(Attempt attempt, const plan::Plan& compiled) {
  proposer_.note_compiled(attempt);
  const std::optional<plan::Plan> plan = edited(trial_runner_.best(), attempt.edit);
  if (!plan || (attempt.family != nullptr && !is_current(attempt.family))) return;
  if (!have_same_joint_kernels(*plan, compiled)) {
    attempt.bulk = 0;
    if (compilers_.has_time_for(1 + bulk_of_parts(problem_, *plan))) start(attempt, false);
    return;
  }
  Timed timed = time_depths(attempt.edit, compiled);
  challenge(attempt, timed);
}

Descent::Timed Descent::time(const Edit& edit) {
  plan::Plan plan = edited(trial_runner_.best(), edit).value();
  const double seconds = trial_runner_.time(plan, describe(edit));
  return {edit, std::move(plan), seconds};
}

Descent::Timed Descent::time_depths(const Edit& edit, const plan::Plan& plan) {
  const plan::GroupPlan& lead = edit.front();
  if (lead.config != edit.back().config) return time(edit);
  const std::vector<Candidate> candidates =
      CandidatePricer(problem_, stages_of(problem_.graph, lead))
          .by_depth(lead.config, trials_.registers(plan, lead));
  if (candidates.empty()) return time(edit);
  Timed best = time(with_depth(edit, candidates.front().config.depth));
  const double own_seconds = std::min(
      proposer_.model_scale() * candidates.front().seconds * static_cast<double>(edit.size()),
      trial_runner_.best_seconds());
  for (std::size_t rank = 1; rank < std::min(candidates.size(), kLikelyDepths); ++rank) {
    if (best.seconds - trial_runner_.best_seconds() > (kHopelessRatio - 1) * own_seconds ||
        !trial_runner_.goes_on())
      break;
    Timed other = time(with_depth(edit, candidates[rank].config.depth));
    if (other.seconds < best.seconds) best = std::move(other);
  }
  return best;
}

bool Descent::challenge(const Attempt& attempt, Timed& timed) {
  const double before = trial_runner_.best_seconds();
  const TrialRunner::Outcome outcome = trial_runner_.challenge(timed.plan, timed.seconds);
  if (outcome == TrialRunner::Outcome::needs_exact) {
    if (compilers_.has_time_for(2 + bulk_of_parts(problem_, timed.plan)))
      start({timed.edit, attempt.family, attempt.option}, true);
    return false;
  }
  const bool won = outcome == TrialRunner::Outcome::won;
  const double extra =
      won ? std::min(timed.seconds - before, 0.0) : timed.seconds - trial_runner_.best_seconds();
  if (attempt.family != nullptr && (won || attempt.option != attempt.family->present_option()))
    attempt.family->observe(attempt.option, extra);
  if (attempt.family != nullptr && won) {
    Family& family = *attempt.family;
    rivals_.push_back({family.edit_for(family.config()), &family, family.present_option()});
  } else if (attempt.family != nullptr && extra < kNarrowLoss * before) {
    rivals_.push_back({timed.edit, attempt.family, attempt.option});
  }
  if (!won) return false;
  moved_ = true;
  if (attempt.family != nullptr) {
    attempt.family->move_to(attempt.option, timed.edit.front().config, extra);
    if (std::ranges::count(unrefined_, attempt.family) == 0) unrefined_.push_back(attempt.family);
  } else {
    std::ranges::copy(
        proposer_.set_out_from(trial_runner_.best(), trial_runner_.best_seconds(), sweep_),
        std::back_inserter(unrefined_));
  }
  return true;
}

bool Descent::refine_next_depth() {
  std::erase_if(unrefined_, [&](Family* family) {
    return !is_current(family) ||
           family->seconds() < kLeastRefinedShare * trial_runner_.best_seconds();
  });
  if (unrefined_.empty()) return false;
  Family* family = std::ranges::max(unrefined_, {}, &Family::seconds);
  if (!compilers_.on_free_device([&] { refine_depth(*family); })) return false;
  std::erase(unrefined_, family);
  return true;
}

void Descent::refine_depth(Family& family) {
  CandidatePricer pricer(problem_, family.members().front());
  std::set<int> tried{family.config().depth};
  const auto try_depths = [&](const std::vector<int>& depths) {
    std::optional<Timed> best;
    for (const int depth : depths) {
      const Edit edit = with_depth(family.edit_for(family.config()), depth);
      if (!tried.insert(depth).second || !pricer.evaluate(edit.front().config) ||
          !trial_runner_.goes_on())
        continue;
      Timed timed = time(edit);
      if (!best || timed.seconds < best->seconds) best = std::move(timed);
    }
    return best && challenge({best->edit, &family, family.present_option()}, *best);
  };

  const plan::GroupPlan lead = family.edit_for(family.config()).front();
  std::vector<int> depths;
  for (const Candidate& candidate :
       pricer.by_depth(lead.config, trials_.registers(trial_runner_.best(), lead)))
    depths.push_back(candidate.config.depth);
  try_depths(depths);
  for (const double factor : kDepthFactors) {
    const auto scaled = [&](double by) {
      const int unit = family.config().unroll;
      return unit *
             static_cast<int>(std::clamp(std::round(by * family.config().depth / unit), 1.0, 1e7));
    };
    while (try_depths({scaled(factor), scaled(1 / factor)})) {
    }
  }
}

}  // namespace headrace::tuning
