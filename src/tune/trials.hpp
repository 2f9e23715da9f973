// All that a search does with a device.
#pragma once

#include <cstddef>
#include <string>

#include "graph/sizes.hpp"
#include "plan/plan.hpp"

namespace headrace::tuning {

/// How a plan's outputs compare with the default plan's.
struct Verdict {
  enum class Kind {
    agrees,
    wrong,
    /// They differ by more than plain rounding. Ask again after `compile_exact`.
    needs_exact,
  };
  Kind kind = Kind::agrees;
  std::string why{};
};

/// The steps of each loop in a check: enough to use each kernel, or as many as are timed.
enum class Length { brief, timed };

class Trials {
 public:
  virtual ~Trials() = default;

  /// These two may be called from any thread. They throw if the plan is not legal.
  virtual void compile(const plan::Plan& plan) = 0;
  virtual void compile_exact(const plan::Plan& plan) = 0;

  /// The seconds of one run.
  virtual double run(const plan::Plan& plan) = 0;
  virtual Verdict check(const plan::Plan& plan, Length length) = 0;
  /// Of a thread that runs the group; 0 if that is not known.
  virtual int registers(const plan::Plan& plan, const plan::GroupPlan& group) = 0;
  /// Gives loops their full length from now on, if a run will then take at most `seconds`.
  virtual void lengthen(double seconds) = 0;
};

/// What a search plans for. The sizes have the step counts that are timed.
struct TuningProblem {
  const graph::Graph& graph;
  const graph::Sizes& sizes;
  const plan::Machine& machine;
};

}  // namespace headrace::tuning
