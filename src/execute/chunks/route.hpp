// Splits a frame's run into passes, and its loops into rounds.
#pragma once

#include <optional>
#include <ranges>
#include <vector>

#include "execute/chunks/fitting.hpp"

namespace headrace::execute {

struct FittedPass {
  Pass pass;
  Fit fit;
  /// Of a loop, if the pass is a round.
  std::int64_t steps = 0;
};

/// A pass or a loop.
struct Leg {
  std::optional<FittedPass> fitted{};
  graph::LoopId loop = graph::kNone;
};

struct LoopRoute {
  /// The longest first. Each is taken while it has the steps left.
  std::vector<FittedPass> rounds{};
  /// One step, for any that the rounds leave.
  std::vector<Leg> body{};
  /// By carry: every round writes the result, with no spare.
  std::vector<bool> in_place{};

  /// The steps of each round.
  auto strides() const { return rounds | std::views::transform(&FittedPass::steps); }
};

/// A field that waits in host memory between passes. The `current` field of a carry stands for its
/// spare. An output is copied from there at the end, as its array is an input until then.
struct Spill {
  graph::FieldId field;
  std::int64_t offset;
};

struct Route {
  std::vector<Leg> body{};
  std::vector<LoopRoute> loops{};
  std::vector<Spill> spills{};
  std::int64_t spill_bytes = 0;
  /// What the largest pass holds on the device.
  std::int64_t pass_bytes = 0;
  /// By group: some launch takes less than whole rows, or in three axes less than whole planes.
  std::vector<bool> cuts_slices{};
};

template <class Visit>
void for_each_pass(const Route& route, Visit visit) {
  const auto visit_all = [&](const std::vector<Leg>& legs) {
    for (const Leg& leg : legs) {
      if (leg.fitted) visit(*leg.fitted);
    }
  };
  visit_all(route.body);
  for (const LoopRoute& loop : route.loops) {
    visit_all(loop.body);
    for (const FittedPass& round : loop.rounds) visit(round);
  }
}

/// The first stage that records, if any. A graph with one has no route.
graph::StageId first_record(const graph::Graph& graph);

/// A route whose passes hold at most `limit` bytes.
std::optional<Route> route_in_passes(const Problem& problem, std::int64_t limit);
/// A route of one pass with no spill, if its overlap makes it clearly faster than a whole run.
std::optional<Route> find_overlap(const Problem& problem, std::int64_t limit);

}  // namespace headrace::execute
