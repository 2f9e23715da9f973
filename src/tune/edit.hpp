#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace headrace::tuning {

/// Groups that take the place of those which now hold their stages.
using Edit = std::vector<plan::GroupPlan>;

/// A new group joins the part of its last stage. Nothing if the edit would leave part of a group
/// behind.
std::optional<plan::Plan> edited(const plan::Plan& plan, const Edit& edit);

/// For people.
std::string describe(const Edit& edit);

}  // namespace headrace::tuning
