// The ways to dispatch given groups from parts. Only `in_parts` gives a plan with new kernels.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tune/trials.hpp"

namespace headrace::tuning {

using Plans = std::vector<plan::Plan>;

/// Which groups go into parts.
enum class Coverage { all, brief_launches };

/// `plan` with those groups in parts; it has none if the model sees nothing for them to save. A run
/// of `plan` takes `seconds`.
plan::Plan in_parts(const TuningProblem& problem, const plan::Plan& plan, double seconds,
                    Coverage coverage);
/// What the kernels of its parts take to compile; see `Candidate`.
double bulk_of_parts(const TuningProblem& problem, const plan::Plan& plan);

/// Those that differ from each other for this plan, the megakernel first.
std::vector<plan::Model> models_for(const TuningProblem& problem, const plan::Plan& plan);
std::vector<plan::Scheduler> schedulers_for(const TuningProblem& problem);

/// With this setting in every part.
template <class T>
plan::Plan with_setting(plan::Plan plan, T plan::Part::*setting, T value) {
  for (plan::Part& part : plan.parts) part.*setting = value;
  return plan;
}
/// With the least grain of every group doubled so often, as far as its extents allow.
plan::Plan with_doubled_grains(const TuningProblem& problem, plan::Plan plan, int doublings);

/// One number, or one group's grain, that a descent changes while all else stays.
struct Knob {
  enum class Kind { grain, share, setting };
  Kind kind;
  std::size_t group = 0;
  int plan::Part::*setting = nullptr;
  std::vector<int> values{};
};

/// Those that bear on `plan`: grains, the costliest group's first; then shares; then settings.
std::vector<Knob> knobs_of(const TuningProblem& problem, const plan::Plan& plan);
/// `plan` at each other position of the knob. Grains go from coarse to fine.
Plans turned(const TuningProblem& problem, const plan::Plan& plan, const Knob& knob);

/// For people.
std::string describe_parts(const plan::Plan& plan);

}  // namespace headrace::tuning
