#include "tune/regroup.hpp"

#include <algorithm>
#include <map>

#include <headrace/error.hpp>

#include "plan/pipelining.hpp"
#include "tune/family.hpp"

namespace headrace::tuning {
namespace {

constexpr std::size_t kMostGroupStages = 24;
constexpr std::size_t kConfigsInSweep = 2;

/// The groups of a plan that go, by number, and the stages of those that come.
struct Recut {
  std::vector<std::size_t> gone;
  std::vector<Stages> made;
};

Stages joined(Stages stages, const Stages& more) {
  stages.insert(stages.end(), more.begin(), more.end());
  std::ranges::sort(stages);
  return stages;
}

/// Each group with those that it reads, and with the one before it.
std::set<std::pair<std::size_t, std::size_t>> neighbouring_groups(
    const graph::Graph& graph, const std::vector<Stages>& groups) {
  std::map<graph::FieldId, std::size_t> producer;
  for (std::size_t number = 0; number < groups.size(); ++number) {
    for (const graph::StageId stage : groups[number]) producer[graph.stages[stage].result] = number;
  }
  std::set<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t number = 0; number < groups.size(); ++number) {
    if (number > 0) pairs.emplace(number - 1, number);
    for (const graph::StageId stage : groups[number]) {
      for (const graph::FieldId source : graph.sources_of({.stage = stage})) {
        if (producer.contains(source) && producer[source] != number)
          pairs.emplace(producer[source], number);
      }
    }
  }
  return pairs;
}

std::vector<Recut> recuts_of(const graph::Graph& graph, std::vector<Stages> groups) {
  const auto neighbours = neighbouring_groups(graph, groups);
  for (Stages& stages : groups)
    std::erase_if(stages, [&](graph::StageId id) { return !graph.stages[id].is_named_in_plans(); });
  std::vector<Recut> recuts;
  for (const auto& [first, second] : neighbours) {
    const Stages& a = groups[first];
    const Stages& b = groups[second];
    if (a.size() + b.size() <= kMostGroupStages)
      recuts.push_back({{first, second}, {joined(a, b)}});
    if (a.size() > 1)
      recuts.push_back({{first, second}, {{a.begin(), a.end() - 1}, joined({a.back()}, b)}});
    if (b.size() > 1)
      recuts.push_back({{first, second}, {joined(a, {b.front()}), {b.begin() + 1, b.end()}}});
  }
  for (std::size_t number = 0; number < groups.size(); ++number) {
    const Stages& stages = groups[number];
    for (auto cut = stages.begin() + 1; cut != stages.end(); ++cut)
      recuts.push_back({{number}, {{stages.begin(), cut}, {cut, stages.end()}}});
  }
  for (Recut& recut : recuts) {
    for (Stages& stages : recut.made) stages = graph.with_owned(stages);
  }
  return recuts;
}

/// Recuts that do the same to different members of the same families.
std::vector<std::vector<Recut>> gather_alike(const TuningProblem& problem,
                                             std::vector<Recut> recuts) {
  std::map<std::string, std::vector<Recut>> by_name;
  for (Recut& recut : recuts) {
    std::string name = std::to_string(recut.gone.size());
    for (const Stages& stages : recut.made) name += family_name(problem, stages);
    std::vector<Recut>& alike = by_name[name];
    const auto overlaps = [&](const Recut& other) {
      return std::ranges::find_first_of(other.gone, recut.gone) != other.gone.end();
    };
    if (std::ranges::none_of(alike, overlaps)) alike.push_back(std::move(recut));
  }
  std::vector<std::vector<Recut>> sets;
  sets.reserve(by_name.size());
  for (auto& entry : by_name) sets.push_back(std::move(entry.second));
  return sets;
}

/// The model compares kinds less well than the configs of one, so the best of each comes first.
std::vector<Candidate> in_trial_order(const std::vector<Candidate>& candidates) {
  std::vector<Candidate> order;
  std::vector<Candidate> rest;
  std::set<plan::Kind> seen;
  for (const Candidate& candidate : candidates)
    (seen.insert(candidate.config.kind).second ? order : rest).push_back(candidate);
  order.insert(order.end(), rest.begin(), rest.end());
  return order;
}

/// Gives each new group its config of this rank, or the last if it has fewer.
Regrouping make_regrouping(const graph::Graph& graph, const std::vector<Recut>& alike,
                           const std::vector<std::vector<Candidate>>& candidates,
                           std::size_t rank) {
  Regrouping regrouping{};
  for (std::size_t part = 0; part < candidates.size(); ++part) {
    const Candidate& candidate = candidates[part][std::min(rank, candidates[part].size() - 1)];
    regrouping.seconds_after += candidate.seconds * static_cast<double>(alike.size());
    regrouping.bulk += candidate.bulk;
    for (const Recut& recut : alike)
      regrouping.edit.push_back(group_of(graph, recut.made[part], candidate.config));
  }
  return regrouping;
}

/// Nothing if no thread can carry its elements through every stage.
std::optional<Regrouping> running_to_completion(const TuningProblem& problem,
                                                const plan::Plan& plan) {
  Regrouping regrouping{};
  try {
    regrouping.edit = run_to_completion(problem.graph, problem.sizes, problem.machine).groups;
  } catch (const Error&) {
    return std::nullopt;
  }
  for (const plan::GroupPlan& group : regrouping.edit) {
    const auto candidate =
        CandidatePricer(problem, stages_of(problem.graph, group)).evaluate(group.config);
    if (!candidate) return std::nullopt;
    regrouping.seconds_after += candidate->seconds;
    regrouping.bulk += candidate->bulk;
  }
  regrouping.seconds_before = total_seconds(candidates_of(problem, plan));
  return regrouping;
}

}  // namespace

std::vector<Regrouping> Regrouper::propose(const plan::Plan& plan, int sweep) {
  std::vector<Stages> groups;
  groups.reserve(plan.groups.size());
  for (const plan::GroupPlan& group : plan.groups)
    groups.push_back(stages_of(problem_.graph, group));

  std::vector<Regrouping> regroupings;
  if (plan.parts.empty() && !std::exchange(proposed_completion_, true)) {
    if (auto whole = running_to_completion(problem_, plan)) regroupings.push_back(*whole);
  }
  for (const auto& alike : gather_alike(problem_, recuts_of(problem_.graph, groups))) {
    const Recut& first = alike.front();
    if (!proposed_.emplace(sweep, first.made).second) continue;
    std::vector<std::vector<Candidate>> candidates;
    candidates.reserve(first.made.size());
    for (const Stages& stages : first.made)
      candidates.push_back(in_trial_order(CandidatePricer(problem_, stages).candidates()));
    if (std::ranges::any_of(candidates, &std::vector<Candidate>::empty)) continue;

    double before = 0;
    for (const std::size_t number : first.gone)
      before += CandidatePricer(problem_, groups[number])
                    .evaluate(plan.groups[number].config)
                    .value()
                    .seconds;
    const std::size_t ranks =
        std::ranges::max(candidates, {}, &std::vector<Candidate>::size).size();
    for (std::size_t rank = sweep * kConfigsInSweep;
         rank < std::min(ranks, (sweep + 1) * kConfigsInSweep); ++rank) {
      regroupings.push_back(make_regrouping(problem_.graph, alike, candidates, rank));
      regroupings.back().seconds_before = before * static_cast<double>(alike.size());
    }
  }
  return regroupings;
}

}  // namespace headrace::tuning
