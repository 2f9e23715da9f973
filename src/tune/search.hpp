#pragma once

#include <optional>
#include <span>

#include "tune/proposer.hpp"
#include "tune/trial_runner.hpp"

namespace headrace::tuning {

/// The whole search. It sets out from the faster of the trial runner's plan and `known`, and tries
/// `opening` first.
Tuning search(const TuningProblem& problem, Trials& trials, TrialRunner& trial_runner,
              const std::optional<plan::Plan>& known, int cores,
              std::span<const Attempt> opening = {});

}  // namespace headrace::tuning
