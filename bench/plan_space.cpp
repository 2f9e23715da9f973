// The one file of the benchmarks that looks inside the library: no public call lists configs.
#include "plan_space.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <set>

#include "execute/executor.hpp"
#include "our_plans.hpp"
#include "tune/dispatches.hpp"
#include "tune/regroup.hpp"

namespace bench {
namespace {

namespace plan = hr::plan;
namespace tuning = hr::tuning;

constexpr std::size_t kKernels = 96;
constexpr int kLeastOfKind = 4;
constexpr double kMostBulk = 10;
/// Over all the plans that are tried as parts, each of which takes a compile of all its groups.
constexpr std::size_t kGroupsOfLeaders = 16;
constexpr int kMostDoublings = 4;

/// Another config for one group of a base.
struct Change {
  std::size_t base;
  std::size_t group;
  plan::KernelConfig config;
  /// Its kernel's place among the group's, by the cost model; the best of each kind come first.
  int rank;
};

std::vector<Change> list_changes(const tuning::TuningProblem& problem,
                                 const std::vector<plan::Plan>& bases) {
  std::vector<Change> changes;
  for (std::size_t base = 0; base < bases.size(); ++base) {
    for (std::size_t group = 0; group < bases[base].groups.size(); ++group) {
      tuning::CandidatePricer pricer(problem,
                                     tuning::stages_of(problem.graph, bases[base].groups[group]));
      std::map<plan::Kind, int> of_kind;
      int overall = 0;
      for (const tuning::Candidate& candidate : pricer.candidates()) {
        if (candidate.bulk > kMostBulk) continue;
        const int in_kind = of_kind[candidate.config.kind]++;
        const int rank = in_kind < kLeastOfKind ? in_kind : kLeastOfKind + overall++;
        for (const tuning::Candidate& at_depth : pricer.by_depth(candidate.config))
          changes.push_back({base, group, at_depth.config, rank});
      }
    }
  }
  std::ranges::stable_sort(changes, {}, &Change::rank);
  return changes;
}

plan::Plan changed(plan::Plan plan, const Change& change) {
  plan.groups[change.group].config = change.config;
  return plan;
}

/// Equal for plans that have the same kernels.
std::string kernels_of(plan::Plan plan) {
  for (plan::Part& part : plan.parts) part = {.blocks = part.blocks};
  for (plan::GroupPlan& group : plan.groups) {
    group.config = tuning::without_depth(group.config);
    group.membership = {.part = group.membership.part};
  }
  return to_json(plan);
}

/// Times no plan twice.
class Batches {
 public:
  explicit Batches(const TimeAll& time_all) : time_all_(time_all) {}

  bool add(const plan::Plan& plan) {
    const bool is_new = std::ranges::find(seen_, plan) == seen_.end();
    if (is_new) waiting_.emplace_back(std::make_shared<plan::Plan>(seen_.emplace_back(plan)));
    return is_new;
  }
  std::vector<double> time() {
    const std::vector<hr::Plan> plans = std::exchange(waiting_, {});
    // Plans with the same kernels, compiled side by side, would only wait for each other.
    std::array<std::vector<std::size_t>, 2> firsts_then_repeats;
    std::set<std::string> kernels;
    for (std::size_t i = 0; i < plans.size(); ++i)
      firsts_then_repeats[kernels.insert(kernels_of(internals(plans[i]))).second ? 0 : 1].push_back(
          i);
    std::vector<double> times(plans.size());
    for (const std::vector<std::size_t>& places : firsts_then_repeats) {
      std::vector<hr::Plan> some;
      some.reserve(places.size());
      for (const std::size_t place : places) some.push_back(plans[place]);
      const std::vector<double> own = time_all_(some);
      for (std::size_t i = 0; i < places.size(); ++i) {
        times[places[i]] = own[i];
        by_time_.emplace(own[i], internals(some[i]));
      }
    }
    return times;
  }
  std::size_t size() const { return seen_.size(); }
  const std::multimap<double, plan::Plan>& by_time() const { return by_time_; }

 private:
  const TimeAll& time_all_;
  tuning::Plans seen_;
  std::vector<hr::Plan> waiting_;
  std::multimap<double, plan::Plan> by_time_;
};

void try_configs(const tuning::TuningProblem& problem, tuning::Plans bases, std::size_t count,
                 Batches& batches) {
  std::vector<Change> tried;
  std::set<std::pair<std::vector<std::string>, std::string>> kernels;
  for (const Change& change : list_changes(problem, bases)) {
    kernels.emplace(bases[change.base].groups[change.group].stages,
                    tuning::describe(tuning::without_depth(change.config)));
    if (kernels.size() > kKernels) break;
    if (batches.add(changed(bases[change.base], change))) tried.push_back(change);
  }
  const std::vector<double> times = batches.time();
  std::multimap<double, Change> by_time;
  for (std::size_t i = 0; i < tried.size(); ++i)
    by_time.emplace(std::span(times).last(tried.size())[i], tried[i]);

  for (auto second = by_time.begin(); second != by_time.end(); ++second) {
    for (auto first = by_time.begin(); first != second && batches.size() < count; ++first) {
      const auto& [a, b] = std::pair(first->second, second->second);
      if (a.base == b.base) batches.add(changed(changed(bases[a.base], a), b));
    }
  }
  for (auto entry = by_time.rbegin(); entry != by_time.rend(); ++entry) {
    const Change& change = entry->second;
    if (std::isfinite(entry->first)) bases[change.base] = changed(bases[change.base], change);
  }
  for (const plan::Plan& combined : bases) batches.add(combined);
  batches.time();
}

void add_regroupings(const tuning::TuningProblem& problem, const plan::Plan& base,
                     Batches& batches) {
  for (const tuning::Regrouping& regrouping : tuning::Regrouper(problem).propose(base, 0)) {
    if (regrouping.bulk <= kMostBulk) batches.add(tuning::edited(base, regrouping.edit).value());
  }
}

void add_dispatches(const tuning::TuningProblem& problem, const plan::Plan& in_parts,
                    Batches& batches) {
  if (in_parts.parts.empty()) return;
  for (int doublings = 0; doublings <= kMostDoublings; ++doublings) {
    const plan::Plan grained = with_doubled_grains(problem, in_parts, doublings);
    for (const plan::Model model : models_for(problem, grained)) {
      for (const plan::Scheduler scheduler : schedulers_for(problem)) {
        for (const int batch : {1, 2}) {
          plan::Plan plan = grained;
          for (plan::Part& part : plan.parts) {
            part.model = model;
            part.scheduler = scheduler;
            part.batch = batch;
          }
          batches.add(plan);
        }
      }
    }
  }
}

}  // namespace

void search_exhaustively(const Workload& workload, const hr::Device& device,
                         const std::vector<hr::Plan>& bases, std::size_t count,
                         const TimeAll& time_all) {
  const hr::Program program = hr::compile(workload.pipeline, device);
  const hr::graph::Graph& graph = internals(program).graph();
  hr::execute::Call call(graph);
  call.bind_shapes(input_shapes(workload), timed_arguments(workload));
  const tuning::TuningProblem problem{graph, call.sizes, internals(device)->machine()};
  tuning::Plans apart;
  apart.reserve(bases.size());
  for (const hr::Plan& base : bases) apart.push_back(without_parts(internals(base)));

  Batches batches(time_all);
  const auto add_parts = [&](const plan::Plan& groups, double most_bulk) {
    for (const auto coverage : {tuning::Coverage::all, tuning::Coverage::brief_launches}) {
      const plan::Plan plan =
          in_parts(problem, groups, total_seconds(candidates_of(problem, groups)), coverage);
      if (bulk_of_parts(problem, plan) <= most_bulk) add_dispatches(problem, plan, batches);
    }
  };
  // The slowest compiles begin first.
  add_parts(apart.front(), std::numeric_limits<double>::infinity());
  add_dispatches(problem, internals(bases.front()), batches);
  try_configs(problem, apart, batches.size() + count, batches);

  auto fastest = batches.by_time() | std::views::values |
                 std::views::filter([](const plan::Plan& plan) { return plan.parts.empty(); });
  add_regroupings(problem, fastest.front(), batches);
  const std::size_t leaders = std::max<std::size_t>(kGroupsOfLeaders / apart[0].groups.size(), 1);
  for (const plan::Plan& leader : fastest | std::views::take(leaders)) add_parts(leader, kMostBulk);
  batches.time();
}

}  // namespace bench
