// Other ways to cut the stages into groups, a step away from a plan's.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tune/candidates.hpp"
#include "tune/edit.hpp"

namespace headrace::tuning {

struct Regrouping {
  Edit edit;
  /// By the cost model.
  double seconds_before;
  double seconds_after;
  double bulk;
};

class Regrouper {
 public:
  explicit Regrouper(const TuningProblem& problem) : problem_(problem) {}

  /// Joins two groups, splits one, or moves a stage over a border, wherever a family allows the
  /// same change; or runs to completion. A later sweep gives the new groups other configs. None is
  /// proposed twice.
  std::vector<Regrouping> propose(const plan::Plan& plan, int sweep);

 private:
  TuningProblem problem_;
  std::set<std::pair<int, std::vector<Stages>>> proposed_;
  bool proposed_completion_ = false;
};

}  // namespace headrace::tuning
