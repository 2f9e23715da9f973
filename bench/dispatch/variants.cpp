#include "dispatch/variants.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "plan/pipelining.hpp"
#include "tune/candidates.hpp"
#include "tune/dispatches.hpp"

namespace bench {
namespace {

namespace plan = hr::plan;

std::string family_of(const plan::GroupPlan& group) {
  return group.stages.back().substr(0, group.stages.back().find_first_of("#."));
}

std::string name_of(const Entry& base, const plan::Part& part) {
  return fmt::format("{}{}{}, {}", base.name, base.name.empty() ? "" : ": ", name_of(part.model),
                     name_of(part.scheduler));
}

}  // namespace

Entries other_configs(const hr::tuning::TuningProblem& problem, const plan::Plan& base, int count) {
  Entries entries;
  if (base.groups.size() != 1) return entries;
  std::map<std::pair<plan::Kind, int>, int> alike;
  hr::tuning::CandidatePricer pricer(problem, hr::tuning::stages_of(problem.graph, base.groups[0]));
  for (const hr::tuning::Candidate& candidate : pricer.candidates()) {
    if (std::ssize(entries) == count ||
        ++alike[{candidate.config.kind, candidate.config.steps}] > 2)
      continue;
    entries.push_back({hr::tuning::describe(candidate.config), base});
    entries.back().plan.groups[0].config = candidate.config;
  }
  return entries;
}

Entries hybrids(const hr::tuning::TuningProblem& problem, const Entry& base, const plan::Part& part,
                const std::string& heavy) {
  Entries entries{
      {name_of(base, part), pipelined(problem.graph, base.plan, problem.machine, part)}};
  if (heavy.empty()) return entries;
  const auto& groups = base.plan.groups;
  const auto period = std::ssize(groups) / std::ranges::count(groups, heavy, family_of);
  const auto heavy_place = std::ranges::find(groups, heavy, family_of) - groups.begin();
  // Limits the registers, so that enough warps hide the latency of memory.
  constexpr int kBlocks = 4;
  const auto add = [&](const std::string& name, int chains, int sms, const auto& leaves_out) {
    std::vector<int> left_out;
    for (int place = 0; place < std::ssize(groups); ++place) {
      if (place / period < chains || leaves_out(place % period, heavy_place))
        left_out.push_back(place);
    }
    plan::Part settings = part;
    settings.blocks = kBlocks;
    settings.sms = sms;
    entries.push_back(
        {fmt::format("{}, {}, less {} chains, {} SMs", name_of(base, part), name, chains, sms),
         pipelined(problem.graph, base.plan, problem.machine, settings, left_out)});
  };
  const int cores = problem.machine.cores;
  add("all but " + heavy, 0, cores, std::equal_to{});
  add("after " + heavy, 0, cores, std::less_equal{});
  for (const int sms : {cores, cores / 2, cores / 4}) {
    for (const int chains : {0, 1, 3, 6}) {
      add("before " + heavy, chains, sms, std::greater_equal{});
      if (chains > 1) add("whole", chains, sms, [](auto, auto) { return false; });
    }
  }
  return entries;
}

Entry at_grain(const hr::tuning::TuningProblem& problem, const Entry& entry, int doublings) {
  return {fmt::format("{}, grain x{}", entry.name, 1 << doublings),
          hr::tuning::with_doubled_grains(problem, entry.plan, doublings)};
}

}  // namespace bench
