#include "dispatch/variants.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/core.h>

#include "plan/pipelining.hpp"
#include "tune/quotes.hpp"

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

Entries other_tactics(const hr::tuning::Problem& problem, const plan::Plan& base, int count) {
  Entries entries;
  if (base.groups.size() != 1) return entries;
  std::map<std::pair<plan::Kind, int>, int> alike;
  hr::tuning::Quoter quoter(problem, hr::tuning::stages_of(problem.graph, base.groups[0]));
  for (const hr::tuning::Quote& quote : quoter.candidates()) {
    if (std::ssize(entries) == count || ++alike[{quote.tactic.kind, quote.tactic.steps}] > 2)
      continue;
    entries.push_back({hr::tuning::describe(quote.tactic), base});
    entries.back().plan.groups[0].tactic = quote.tactic;
  }
  return entries;
}

Entries hybrids(const hr::tuning::Problem& problem, const Entry& base, const plan::Part& part,
                const std::string& heavy) {
  Entries entries;
  const int count = static_cast<int>(base.plan.groups.size());
  const auto add = [&](const std::string& name, const plan::Part& settings,
                       const auto& leaves_out) {
    std::vector<int> left_out;
    std::ranges::copy_if(std::views::iota(0, count), std::back_inserter(left_out), leaves_out);
    Entry entry{name_of(base, part) + name,
                pipelined(problem.graph, base.plan, problem.machine, settings, left_out)};
    if (!entry.plan.parts.empty() && std::ranges::count(entries, entry.plan, &Entry::plan) == 0)
      entries.push_back(std::move(entry));
  };
  add("", part, [](int) { return false; });
  if (heavy.empty()) return entries;
  const auto rank_of = [&](const std::string& family) {
    return std::ranges::find(base.plan.groups, family, family_of) - base.plan.groups.begin();
  };
  const auto rank = [&](int place) { return rank_of(family_of(base.plan.groups[place])); };
  add(", less " + heavy, part, [&](int place) { return rank(place) == rank_of(heavy); });
  add(", after " + heavy, part, [&](int place) { return rank(place) <= rank_of(heavy); });
  add(", before " + heavy, part, [&](int place) { return rank(place) >= rank_of(heavy); });
  for (const int sms : {problem.machine.cores, problem.machine.cores / 4}) {
    for (const int eighths : {0, 1, 2, 4}) {
      for (const int blocks : {0, 5}) {
        plan::Part settings = part;
        settings.blocks = blocks;
        settings.sms = sms;
        add(fmt::format(", less the first {}/8, {} SMs of {} blocks", eighths, sms, blocks),
            settings, [&](int place) { return place < count * eighths / 8; });
      }
    }
  }
  return entries;
}

Entry at_grain(const hr::tuning::Problem& problem, const Entry& base, const plan::Part& part,
               int doublings) {
  Entry entry{name_of(base, part), pipelined(problem.graph, base.plan, problem.machine, part)};
  for (plan::GroupPlan& group : entry.plan.groups) {
    if (group.membership.part == 0) continue;
    const plan::Fused fused = make_fused(problem.graph, hr::tuning::stages_of(problem.graph, group),
                                         group.tactic, problem.machine);
    const auto grains = candidate_grains(fused, problem.sizes.extents[fused.group.domain]);
    group.membership.grain =
        grains[std::max<std::ptrdiff_t>(std::ssize(grains) - 1 - doublings, 0)];
  }
  return entry;
}

}  // namespace bench
