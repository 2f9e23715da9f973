#include "dispatch/variants.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "plan/pipelining.hpp"
#include "tune/quotes.hpp"

namespace bench {
namespace {

namespace plan = hr::plan;

std::string family_of(const plan::GroupPlan& group) {
  return group.stages.back().substr(0, group.stages.back().find('#'));
}

std::string name_of(const Entry& base, const plan::Part& part) {
  return fmt::format("{}{}{}, {}", base.name, base.name.empty() ? "" : ": ", name_of(part.model),
                     name_of(part.scheduler));
}

}  // namespace

Entries other_tactics(const hr::tuning::Problem& problem, const plan::Plan& base, int count) {
  Entries entries;
  if (base.groups.size() != 1) return entries;
  std::map<int, int> with_steps;
  hr::tuning::Quoter quoter(problem, hr::tuning::stages_of(problem.graph, base.groups[0]));
  for (const hr::tuning::Quote& quote : quoter.candidates()) {
    if (std::ssize(entries) == count || 3 * with_steps[quote.tactic.steps]++ >= count) continue;
    entries.push_back({hr::tuning::describe(quote.tactic), base});
    entries.back().plan.groups[0].tactic = quote.tactic;
  }
  return entries;
}

Entries hybrids(const hr::tuning::Problem& problem, const Entry& base, const plan::Part& part) {
  std::vector<std::string> families;
  for (const plan::GroupPlan& group : base.plan.groups) {
    if (std::ranges::count(families, family_of(group)) == 0) families.push_back(family_of(group));
  }
  Entries entries;
  const auto add_without = [&](std::size_t first, std::size_t end) {
    std::vector<int> left_out;
    for (int place = 0; place < std::ssize(base.plan.groups); ++place) {
      if (std::count(families.data() + first, families.data() + end,
                     family_of(base.plan.groups[place])) > 0)
        left_out.push_back(place);
    }
    Entry entry{name_of(base, part),
                pipelined(problem.graph, base.plan, problem.machine, part, left_out)};
    if (first < end)
      entry.name += fmt::format(", less {} to {}", families[first], families[end - 1]);
    if (!entry.plan.parts.empty() && std::ranges::count(entries, entry.plan, &Entry::plan) == 0)
      entries.push_back(std::move(entry));
  };
  add_without(0, 0);
  for (std::size_t family = 0; family < families.size(); ++family) {
    add_without(family, family + 1);
    add_without(0, family + 1);
    add_without(family, families.size());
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
