// Splits a frame's run into passes, and its loops into rounds.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "execute/chunks/fitting.hpp"

namespace headrace::execute {

struct FittedPass {
  ChunkPass pass;
  Fit fit;
  /// Of a loop, if the pass is a round.
  std::int64_t steps = 0;
};

/// A pass or a loop.
struct Phase {
  std::optional<FittedPass> fitted{};
  graph::LoopId loop = graph::kNone;
};

struct LoopRounds {
  /// The longest first. Each is taken while it has the steps left.
  std::vector<FittedPass> rounds{};
  /// One step, for any that the rounds leave.
  std::vector<Phase> body{};
  /// By carry: every round writes the result, with no spare.
  std::vector<bool> in_place{};

  /// The steps of the next turn, when `left` remain.
  std::int64_t stride(std::int64_t left) const {
    const auto round = std::ranges::lower_bound(rounds, left, std::greater{}, &FittedPass::steps);
    return round == rounds.end() ? 1 : round->steps;
  }
};

/// A field that waits in host memory between passes. The `current` field of a carry stands for its
/// spare. An output is copied from there at the end, if its array is an input until then, or a
/// store that the run cannot just fill.
struct Spill {
  graph::FieldId field;
  std::int64_t offset;
  /// The last phase of the plan's body that needs it.
  std::size_t last_phase;
};

struct OutOfCorePlan {
  std::vector<Phase> body{};
  std::vector<LoopRounds> loops{};
  std::vector<Spill> spills{};
  std::int64_t spill_bytes = 0;
  /// They do not fit in the host's memory, so each has pages instead of an offset.
  bool pages_spills = false;
  /// What the largest pass holds on the device.
  std::int64_t pass_bytes = 0;
  /// By group: some launch takes less than whole rows, or in three axes less than whole planes.
  std::vector<bool> cuts_slices{};
  /// The frames that the run takes, unless it takes all.
  std::optional<Interval> frames{};
};

template <class Visit>
void for_each_pass(const OutOfCorePlan& out_of_core, Visit visit) {
  const auto visit_all = [&](const std::vector<Phase>& phases) {
    for (const Phase& phase : phases) {
      if (phase.fitted) visit(*phase.fitted);
    }
  };
  visit_all(out_of_core.body);
  for (const LoopRounds& loop : out_of_core.loops) {
    visit_all(loop.body);
    for (const FittedPass& round : loop.rounds) visit(round);
  }
}

/// An out-of-core plan whose passes hold at most `limit` bytes.
std::optional<OutOfCorePlan> plan_passes(const ChunkedFrame& problem, std::int64_t limit);
/// An out-of-core plan of one pass with no spill, if its overlap makes it clearly faster than a
/// whole run.
std::optional<OutOfCorePlan> find_overlap(const ChunkedFrame& problem, std::int64_t limit);

}  // namespace headrace::execute
