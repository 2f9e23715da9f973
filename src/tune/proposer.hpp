// Chooses the next change to try: the one that promises most for the effort.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tune/family.hpp"
#include "tune/regroup.hpp"

namespace headrace::tuning {

/// A change on trial, with the family and option that it came from, if any.
struct Attempt {
  Edit edit;
  Family* family = nullptr;
  std::size_t option = 0;
  /// Of its new kernels; see `Candidate`.
  double bulk = 0;
};

class Proposer {
 public:
  explicit Proposer(const TuningProblem& problem) : problem_(problem), regrouper_(problem) {}

  /// Changes are to be made to `plan`, whose run takes `seconds`. Returns the families that are
  /// new.
  std::vector<Family*> set_out_from(const plan::Plan& plan, double seconds, int sweep);
  /// Those of that plan.
  const std::vector<Family*>& families() const { return families_; }
  /// A measured second for each modelled one.
  double model_scale() const { return model_scale_; }

  /// Nothing if no change is promising, among those whose bulk is `affordable`.
  std::optional<Attempt> next(const std::function<bool(double)>& affordable);
  /// Takes over what another proposer has chosen.
  Attempt adopt(const Attempt& attempt);
  void note_compiled(const Attempt& attempt);

 private:
  enum class Kernel { compiling, ready };

  double promise_of(const Regrouping& regrouping) const;
  Attempt take(Family& family, std::size_t option);

  const TuningProblem problem_;
  Regrouper regrouper_;
  int sweep_ = 0;
  double least_saving_ = 0;
  double model_scale_ = 1;
  std::list<Family> all_families_;
  std::vector<Family*> families_;
  std::vector<Regrouping> regroupings_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace headrace::tuning
