#include "dispatch/variants.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "plan/pipelining.hpp"
#include "tune/dispatches.hpp"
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
  const auto rank_of = [&](const std::string& family) {
    return std::ranges::find(base.plan.groups, family, family_of) - base.plan.groups.begin();
  };
  const auto add = [&](const std::string& name, int blocks, const auto& leaves_out) {
    std::vector<int> left_out;
    for (int place = 0; place < std::ssize(base.plan.groups); ++place) {
      if (leaves_out(rank_of(family_of(base.plan.groups[place])), rank_of(heavy)))
        left_out.push_back(place);
    }
    plan::Part settings = part;
    settings.blocks = blocks;
    entries.push_back(
        {name_of(base, part) + name + (blocks > 0 ? fmt::format(", {} blocks", blocks) : ""),
         pipelined(problem.graph, base.plan, problem.machine, settings, left_out)});
  };
  const auto none = [](auto, auto) { return false; };
  add("", 0, none);
  if (heavy.empty()) return entries;
  for (const int blocks : {4, 6}) {
    add("", blocks, none);
    add(", less " + heavy, blocks, std::equal_to{});
  }
  add(", after " + heavy, 4, std::less_equal{});
  add(", before " + heavy, 4, std::greater_equal{});
  add(", up to " + heavy, 6, std::greater{});
  return entries;
}

Entry at_grain(const hr::tuning::Problem& problem, const Entry& entry, int doublings) {
  return {fmt::format("{}, grain x{}", entry.name, 1 << doublings),
          hr::tuning::with_doubled_grains(problem, entry.plan, doublings)};
}

}  // namespace bench
