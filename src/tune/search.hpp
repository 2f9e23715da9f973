#pragma once

#include <optional>
#include <span>

#include "tune/contest.hpp"
#include "tune/proposer.hpp"

namespace headrace::tuning {

/// The whole search. It sets out from the faster of the contest's plan and `known`, and tries
/// `opening` first.
Tuning search(const Problem& problem, Trials& trials, Contest& contest,
              const std::optional<plan::Plan>& known, int cores,
              std::span<const Attempt> opening = {});

}  // namespace headrace::tuning
