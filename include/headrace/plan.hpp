#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace headrace {

namespace plan {
struct Plan;
}

/// Which stages are fused, and how each group is computed. docs/plans.md gives the format.
class Plan {
 public:
  static Plan from_json(std::string_view text);
  std::string to_json() const;

  explicit Plan(std::shared_ptr<const plan::Plan> data) : data_(std::move(data)) {}

 private:
  friend const plan::Plan& internals(const Plan& plan) { return *plan.data_; }
  std::shared_ptr<const plan::Plan> data_;
};

}  // namespace headrace
