#include "execute/chunks/memory_limit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace headrace::execute {
namespace {

using graph::kNone;
using graph::LoopId;

/// Of the groups that run, the one that needs the most memory as a pass of its own.
void find_largest_group(const ChunkedFrame& problem, LoopId scope,
                        std::optional<FittedPass>& largest) {
  for (const plan::Unit& unit : problem.schedule.body_of(scope)) {
    if (unit.group == kNone) {
      if (problem.sizes.steps[unit.loop] == 0) continue;
      find_largest_group(problem, unit.loop, largest);
      for (const LoopId watch : problem.graph.loops[unit.loop].watches)
        find_largest_group(problem, watch, largest);
      continue;
    }
    ChunkPass pass = ChunkPass::of_groups(problem, {&unit.group, 1});
    if (pass.launches().empty()) continue;
    Fit fit = smallest_fit(problem, pass);
    if (!largest || fit.bytes > largest->fit.bytes) largest = {std::move(pass), std::move(fit)};
  }
}

struct Tightest {
  /// The passes fit in this, and not in a byte less.
  std::int64_t limit = 0;
  /// The one that needs it; none if nothing is launched.
  std::optional<FittedPass> pass;
};

// What the largest group takes alone is enough. A pass of several may need less, since it computes
// only what its last groups read.
Tightest find_tightest(const ChunkedFrame& problem) {
  Tightest tightest;
  find_largest_group(problem, kNone, tightest.pass);
  if (tightest.pass) tightest.limit = tightest.pass->fit.bytes;
  for (std::int64_t too_little = -1, limit = tightest.limit - 1; limit > too_little;
       limit = std::midpoint(too_little, tightest.limit)) {
    const std::optional<OutOfCorePlan> out_of_core = plan_passes(problem, limit);
    (out_of_core ? tightest.limit : too_little) = limit;
    if (!out_of_core) continue;
    for_each_pass(*out_of_core, [&](const FittedPass& fitted) {
      if (fitted.fit.bytes > 0 && fitted.fit.bytes == out_of_core->pass_bytes)
        tightest.pass = fitted;
    });
  }
  return tightest;
}

/// By its largest buffer, and the group that first uses that.
std::string describe_pass(const ChunkedFrame& problem, const FittedPass& fitted) {
  const std::vector<Fit::Buffer>& buffers = fitted.fit.buffers;
  const auto buffer = std::ranges::max_element(buffers, {}, &Fit::Buffer::bytes);
  const ChunkPass::Value& value = fitted.pass.values()[buffer - buffers.begin()];
  const plan::Group& group = fitted.pass.launches()[value.first_use].regions.group();
  return fmt::format("{} {} cannot be split any further, and holds {} {} at once ({} bytes)",
                     group.stages.size() == 1 ? "stage" : "the group of",
                     plan::stage_names(problem.graph, group.stages),
                     buffer->place == Fit::Place::kept ? "all of" : "a part of",
                     problem.graph.fields[value.field].label, buffer->bytes);
}

}  // namespace

std::optional<OutOfCorePlan> plan_out_of_core(const ChunkedFrame& problem, std::int64_t limit,
                                              std::int64_t host_bytes) {
  const auto fits_host = [&](const OutOfCorePlan& plan) {
    return plan.spills.empty() ||
           plan.spill_bytes + (problem.chunks_on_host ? plan.pass_bytes : 0) <= host_bytes;
  };
  std::optional<OutOfCorePlan> found = plan_passes(problem, limit);
  if (!found) {
    // That whose size a refusal names. Passes are joined greedily, so more room may not find it.
    const std::int64_t least = find_tightest(problem).limit;
    if (least < limit) found = plan_passes(problem, least);
  }
  if (!found || fits_host(*found)) return found;

  // Smaller chunks may make room for the spills, but very small ones are mostly halo.
  if (const std::int64_t left = host_bytes - found->spill_bytes; left > found->pass_bytes / 4) {
    std::optional<OutOfCorePlan> smaller = plan_passes(problem, std::min(left, limit));
    if (smaller && fits_host(*smaller)) return smaller;
  }
  ChunkedFrame on_disk = problem;
  on_disk.pages_spills = true;
  if (std::optional<OutOfCorePlan> fewer = plan_passes(on_disk, limit)) found = std::move(fewer);
  found->pages_spills = true;
  return found;
}

Obstacle find_obstacle(const ChunkedFrame& problem) {
  const auto [least, pass] = find_tightest(problem);
  return {pass ? describe_pass(problem, *pass) : "its fields are only copied", least};
}

Obstacle obstacle_of(const ChunkedFrame& problem, const ChunkPass& pass) {
  const FittedPass fitted{pass, smallest_fit(problem, pass)};
  return {describe_pass(problem, fitted), fitted.fit.bytes};
}

}  // namespace headrace::execute
