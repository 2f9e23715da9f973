#include "tune/edit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tune/candidates.hpp"

namespace headrace::tuning {

// A new group stands where its last stage stood, so a plan stays in the order of building.
std::optional<plan::Plan> edited(const plan::Plan& plan, const Edit& edit) {
  std::map<std::string_view, const plan::GroupPlan*> new_group_of;
  for (const plan::GroupPlan& group : edit) {
    for (const std::string& stage : group.stages) new_group_of[stage] = &group;
  }
  plan::Plan result{.target = plan.target, .parts = plan.parts};
  for (const plan::GroupPlan& group : plan.groups) {
    const auto moved = std::ranges::count_if(
        group.stages, [&](const std::string& stage) { return new_group_of.contains(stage); });
    if (moved == 0) {
      result.groups.push_back(group);
      continue;
    }
    if (moved != std::ssize(group.stages)) return std::nullopt;
    for (const std::string& stage : group.stages) {
      if (new_group_of[stage]->stages.back() != stage) continue;
      plan::GroupPlan& made = result.groups.emplace_back(*new_group_of[stage]);
      made.membership = {.part = group.membership.part};
      if (made.stages != group.stages) continue;
      made.membership.share = group.membership.share;
      if (without_depth(made.config) == without_depth(group.config))
        made.membership.grain = group.membership.grain;
    }
  }
  return result;
}

std::string describe(const Edit& edit) {
  constexpr std::size_t kMostNamed = 2;
  std::vector<std::string> groups;
  for (std::size_t index = 0; index < std::min(edit.size(), kMostNamed); ++index) {
    groups.push_back(
        fmt::format("{}: {}", fmt::join(edit[index].stages, "+"), describe(edit[index].config)));
  }
  if (edit.size() > kMostNamed) groups.push_back(fmt::format("{} more", edit.size() - kMostNamed));
  return fmt::format("{}", fmt::join(groups, "; "));
}

}  // namespace headrace::tuning
