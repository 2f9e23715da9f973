#include "tune/dispatches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "plan/pipelining.hpp"
#include "tune/candidates.hpp"

namespace headrace::tuning {
namespace {

using plan::Part;

// A GPU's part saves the gaps between launches, some microseconds each, and little else.
constexpr double kLongestMeanLaunchSeconds = 100e-6;
constexpr double kBriefLaunchSeconds = 8e-6;
/// Of the code in a part that takes and releases tasks.
constexpr double kSchedulerBulk = 2;
constexpr double kAllShares = 1000;
constexpr std::array kShareFactors{2.0, 1.3, 1 / 1.3, 0.5};

bool is_member(const plan::GroupPlan& group) { return group.membership.part > 0; }
bool on_gpu(const TuningProblem& problem) { return problem.machine.target == plan::Target::gpu; }

std::vector<std::vector<std::int64_t>> grains_of(const TuningProblem& problem,
                                                 const plan::GroupPlan& group) {
  const plan::Fused fused =
      make_fused(problem.graph, stages_of(problem.graph, group), group.config, problem.machine);
  return candidate_grains(fused, problem.sizes.extents[fused.group.domain]);
}

/// A share counts only beside others, so every member gets the one that the model implies.
plan::Plan with_all_shares(const TuningProblem& problem, plan::Plan plan) {
  const auto has_share = [](const plan::GroupPlan& group) {
    return !is_member(group) || group.membership.share > 0;
  };
  if (std::ranges::all_of(plan.groups, has_share)) return plan;
  const std::vector<Candidate> candidates = candidates_of(problem, plan);
  const double unit = total_seconds(candidates) / kAllShares;
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    if (is_member(plan.groups[index]))
      plan.groups[index].membership.share = 1 + static_cast<int>(candidates[index].seconds / unit);
  }
  return plan;
}

std::vector<Knob> setting_knobs(const TuningProblem& problem, const Part& part) {
  std::vector<Knob> knobs;
  const auto add = [&](int Part::*setting, std::vector<int> values) {
    knobs.push_back({Knob::Kind::setting, 0, setting, std::move(values)});
  };
  std::vector<int> frames{1, 2, 4, 8, 16, 32};
  std::erase_if(frames, [&](int count) { return count / 2 >= problem.sizes.frames; });
  if (frames.size() > 1) add(&Part::frames, frames);
  if (!on_gpu(problem)) return knobs;
  add(&Part::batch, {8, 4, 2, 1});
  add(&Part::sms, {0, problem.machine.cores / 2, problem.machine.cores / 4});
  if (part.has_trigger()) add(&Part::trigger_sms, {1, 2, 4, 8});
  if (part.scheduler == plan::Scheduler::timer) add(&Part::period_ns, {50, 200, 800});
  return knobs;
}

}  // namespace

plan::Plan in_parts(const TuningProblem& problem, const plan::Plan& plan, double seconds,
                    Coverage coverage) {
  const std::vector<Candidate> candidates = candidates_of(problem, plan);
  const double scale = seconds / total_seconds(candidates);
  std::vector<int> left_out;
  double launches = 0;
  double covered_seconds = 0;
  for (int index = 0; index < std::ssize(candidates); ++index) {
    const Candidate& candidate = candidates[index];
    if (coverage == Coverage::brief_launches &&
        scale * candidate.seconds > kBriefLaunchSeconds * candidate.launches) {
      left_out.push_back(index);
    } else {
      launches += candidate.launches;
      covered_seconds += scale * candidate.seconds;
    }
  }
  if (launches < 2 || (on_gpu(problem) && covered_seconds > kLongestMeanLaunchSeconds * launches))
    return without_parts(plan);
  return pipelined(problem.graph, plan, problem.machine, {}, left_out);
}

double bulk_of_parts(const TuningProblem& problem, const plan::Plan& plan) {
  if (plan.parts.empty() || !on_gpu(problem)) return 0;
  const std::vector<Candidate> candidates = candidates_of(problem, plan);
  std::set<std::pair<int, std::string>> kernels;
  double bulk = kSchedulerBulk * static_cast<double>(plan.parts.size());
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    const plan::GroupPlan& group = plan.groups[index];
    const std::string kernel = describe(without_depth(group.config)) +
                               group_signature(problem.graph, stages_of(problem.graph, group));
    if (is_member(group) && kernels.emplace(group.membership.part, kernel).second)
      bulk += candidates[index].bulk;
  }
  return bulk;
}

std::vector<plan::Model> models_for(const TuningProblem& problem, const plan::Plan& plan) {
  using enum plan::Model;
  if (!on_gpu(problem) || std::ranges::count_if(plan.groups, is_member) == std::ssize(plan.parts))
    return {megakernel};
  return {megakernel, coarse, fine};
}

std::vector<plan::Scheduler> schedulers_for(const TuningProblem& problem) {
  using enum plan::Scheduler;
  if (!on_gpu(problem)) return {counter};
  return {ticket, counter, event, timer};
}

plan::Plan with_doubled_grains(const TuningProblem& problem, plan::Plan plan, int doublings) {
  for (plan::GroupPlan& group : plan.groups) {
    if (!is_member(group)) continue;
    const auto grains = grains_of(problem, group);
    group.membership.grain =
        grains[std::max<std::ptrdiff_t>(std::ssize(grains) - 1 - doublings, 0)];
  }
  return plan;
}

std::vector<Knob> knobs_of(const TuningProblem& problem, const plan::Plan& plan) {
  const std::vector<Candidate> candidates = candidates_of(problem, plan);
  std::vector<std::size_t> members;
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    if (is_member(plan.groups[index])) members.push_back(index);
  }
  std::ranges::stable_sort(members, std::greater{},
                           [&](std::size_t index) { return candidates[index].seconds; });
  std::vector<Knob> knobs;
  for (const Knob::Kind kind : {Knob::Kind::grain, Knob::Kind::share}) {
    if (kind == Knob::Kind::share && plan.parts[0].model == plan::Model::megakernel) continue;
    for (const std::size_t index : members) knobs.push_back({kind, index});
  }
  std::ranges::move(setting_knobs(problem, plan.parts[0]), std::back_inserter(knobs));
  return knobs;
}

Plans turned(const TuningProblem& problem, const plan::Plan& plan, const Knob& knob) {
  Plans plans;
  if (knob.kind == Knob::Kind::grain) {
    for (const auto& grain : grains_of(problem, plan.groups[knob.group]))
      plans.emplace_back(plan).groups[knob.group].membership.grain = grain;
  } else if (knob.kind == Knob::Kind::share) {
    const plan::Plan shared = with_all_shares(problem, plan);
    for (const double factor : kShareFactors) {
      int& share = plans.emplace_back(shared).groups[knob.group].membership.share;
      share =
          static_cast<int>(std::clamp(std::round(factor * share), 1.0, kAllShares * kAllShares));
    }
  }
  for (const int value : knob.values) plans.push_back(with_setting(plan, knob.setting, value));
  std::erase(plans, plan);
  return plans;
}

std::string describe_parts(const plan::Plan& plan) {
  constexpr std::size_t kMostNamedGrains = 4;
  const Part& part = plan.parts.at(0);
  std::vector<std::string> grains;
  for (const plan::GroupPlan& group : plan.groups) {
    const auto& grain = group.membership.grain;
    if (is_member(group))
      grains.push_back(grain.empty() ? "least" : fmt::format("{}", fmt::join(grain, "x")));
  }
  const std::size_t members = grains.size();
  grains.resize(std::min(members, kMostNamedGrains));
  return fmt::format("{} of {} groups as {} with {}s, batch {}, grains {}", members,
                     plan.groups.size(), name_of(part.model), name_of(part.scheduler), part.batch,
                     fmt::join(grains, " "));
}

}  // namespace headrace::tuning
