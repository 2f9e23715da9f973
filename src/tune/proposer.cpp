#include "tune/proposer.hpp"

#include <algorithm>
#include <cmath>

namespace headrace::tuning {
namespace {

/// The share of a run that a trial must be expected to save. Each sweep asks for a tenth as much.
constexpr double kLeastSavingShare = 1e-4;
/// Of trying a kernel that is compiled, where the simplest compile is 1.
constexpr double kTimingEffort = 0.15;
/// The model's error on another grouping.
constexpr double kRegroupingError = 0.4;

/// A bulky kernel holds one core of many, and takes no longer to time.
double effort_of(double bulk) { return std::sqrt(bulk); }

}  // namespace

std::vector<Family*> Proposer::set_out_from(const plan::Plan& plan, double seconds, int sweep) {
  struct Kin {
    std::vector<Stages> members;
    plan::KernelConfig config;
    double modelled = 0;
  };
  std::map<std::string, Kin> by_name;
  double modelled = 0;
  for (const plan::GroupPlan& group : plan.groups) {
    CandidatePricer pricer(problem_, stages_of(problem_.graph, group));
    Kin& kin = by_name.try_emplace(family_name(problem_, pricer.stages()), Kin{{}, group.config})
                   .first->second;
    kin.members.push_back(pricer.stages());
    const double own = pricer.evaluate(group.config).value().seconds;
    kin.modelled += own;
    modelled += own;
  }
  sweep_ = sweep;
  least_saving_ = seconds * kLeastSavingShare * std::pow(0.1, sweep);
  model_scale_ = seconds / modelled;
  std::ranges::move(regrouper_.propose(plan, sweep), std::back_inserter(regroupings_));

  const std::vector<Family*> before = std::exchange(families_, {});
  std::vector<Family*> added;
  for (const auto& [name, kin] : by_name) {
    const auto known = std::ranges::find(before, kin.members, &Family::members);
    if (known == before.end()) {
      added.push_back(&all_families_.emplace_back(problem_, kin.members, kin.config,
                                                  model_scale_ * kin.modelled));
      kernels_[added.back()->option(0).kernel] = Kernel::ready;
    }
    families_.push_back(known == before.end() ? added.back() : *known);
  }
  return added;
}

double Proposer::promise_of(const Regrouping& regrouping) const {
  const double saving =
      model_scale_ * regrouping.seconds_before *
      expected_saving(std::log(regrouping.seconds_after / regrouping.seconds_before),
                      kRegroupingError);
  // Later, it meets rivals whose configs are tuned, while its own are not.
  return saving >= least_saving_ ? saving / effort_of(regrouping.bulk) / (1 + sweep_) : 0;
}

std::optional<Attempt> Proposer::next(const std::function<bool(double)>& affordable) {
  const auto effort = [&](const Family::Option& option) -> std::optional<double> {
    const auto known = kernels_.find(option.kernel);
    if (known != kernels_.end() && known->second == Kernel::ready) return kTimingEffort;
    if (known != kernels_.end() || !affordable(option.candidate.bulk)) return std::nullopt;
    return effort_of(option.candidate.bulk);
  };
  Family* family = nullptr;
  Family::Pick pick{0, 0};
  for (Family* each : families_) {
    const std::optional<Family::Pick> own = each->most_promising(least_saving_, effort);
    if (own && own->promise > pick.promise) std::tie(family, pick) = std::pair(each, *own);
  }

  const auto promise = [&](const Regrouping& each) {
    return affordable(each.bulk) ? promise_of(each) : 0;
  };
  const auto regrouping = std::ranges::max_element(regroupings_, {}, promise);
  if (regrouping != regroupings_.end() && promise(*regrouping) > pick.promise) {
    Attempt attempt{.edit = std::move(regrouping->edit), .bulk = regrouping->bulk};
    regroupings_.erase(regrouping);
    return attempt;
  }
  if (family == nullptr) return std::nullopt;
  return take(*family, pick.option);
}

Attempt Proposer::take(Family& family, std::size_t option) {
  family.take(option);
  const auto& [candidate, kernel, taken] = family.option(option);
  const bool is_new = kernels_.try_emplace(kernel, Kernel::compiling).second;
  return {family.edit_for(candidate.config), &family, option, is_new ? candidate.bulk : 0};
}

Attempt Proposer::adopt(const Attempt& attempt) {
  std::erase_if(regroupings_, [&](const Regrouping& each) { return each.edit == attempt.edit; });
  for (Family* family : families_) {
    if (attempt.family != nullptr && family->members() == attempt.family->members())
      return take(*family, family->add(attempt.family->option(attempt.option).candidate.config));
  }
  return {attempt.edit};
}

void Proposer::note_compiled(const Attempt& attempt) {
  if (attempt.family != nullptr)
    kernels_[attempt.family->option(attempt.option).kernel] = Kernel::ready;
}

}  // namespace headrace::tuning
