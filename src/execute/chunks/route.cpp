#include "execute/chunks/route.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "execute/chunks/spills.hpp"

namespace headrace::execute {
namespace {

using graph::kNone;
using graph::LoopId;

constexpr std::size_t kMostGroupsInPass = 64;
constexpr std::int64_t kMostLaunchesInRound = 256;
/// A whole run has concurrent groups and chains, which the model does not see.
constexpr double kWorthwhileShareOfTime = 0.85;
constexpr double kNever = std::numeric_limits<double>::infinity();

graph::StageId first_record(const graph::Graph& graph) {
  const auto found = std::ranges::find_if(
      graph.alarmed, [&](graph::StageId id) { return graph.stages[id].op == graph::Op::record; });
  return found == graph.alarmed.end() ? kNone : *found;
}

bool has_only_groups(std::span<const plan::Unit> body) {
  return std::ranges::all_of(body, [](plan::Unit unit) { return unit.group != kNone; });
}

std::vector<int> groups_of(std::span<const plan::Unit> units) {
  std::vector<int> groups;
  for (const plan::Unit unit : units) groups.push_back(unit.group);
  return groups;
}

double seconds_of(const std::vector<Leg>& legs) {
  double seconds = 0;
  for (const Leg& leg : legs) seconds += leg.fitted ? leg.fitted->fit.seconds : 0;
  return seconds;
}

class RoutePlanner {
 public:
  RoutePlanner(const Problem& problem, std::int64_t limit) : problem_(problem), limit_(limit) {
    for (const graph::Loop& loop : problem.graph.loops)
      route_.loops.push_back({.in_place = std::vector<bool>(loop.carries.size())});
  }

  std::optional<Route> in_passes() {
    if (!plan_body(kNone, route_.body)) return std::nullopt;
    return finish();
  }

  std::optional<Route> in_one_pass() {
    const std::vector<plan::Unit>& body = problem_.schedule.body;
    const LoopId loop = body.size() == 1 ? body[0].loop : kNone;
    const std::int64_t steps = loop == kNone ? 0 : problem_.sizes.steps[loop];
    if (loop == kNone ? !has_only_groups(body) : steps == 0 || steps > longest_round(loop))
      return std::nullopt;
    std::optional<FittedPass> fitted =
        fit(loop == kNone ? Pass::of_groups(problem_, groups_of(body))
                          : Pass::of_steps(problem_, loop, steps),
            steps);
    if (!fitted ||
        fitted->fit.seconds > kWorthwhileShareOfTime * unchunked_seconds(problem_, fitted->pass))
      return std::nullopt;
    if (loop == kNone) {
      route_.body.push_back({std::move(fitted)});
    } else {
      route_.body.push_back({.loop = loop});
      route_.loops[loop].rounds.push_back(std::move(*fitted));
      mark_in_place(loop);
    }
    return finish();
  }

 private:
  std::optional<FittedPass> fit(Pass pass, std::int64_t steps = 0) const {
    std::optional<Fit> found = find_fit(problem_, pass, limit_);
    if (!found) return std::nullopt;
    return FittedPass{std::move(pass), std::move(*found), steps};
  }

  double estimate(const Pass& pass) const {
    const std::optional<Fit> found = estimate_fit(problem_, pass, limit_);
    return found ? found->seconds : kNever;
  }
  double estimate(std::span<const int> groups) const {
    return estimate(Pass::of_groups(problem_, groups));
  }

  bool plan_body(LoopId scope, std::vector<Leg>& legs) {
    std::vector<int> groups;
    for (const plan::Unit unit : problem_.schedule.body_of(scope)) {
      if (unit.group != kNone) {
        groups.push_back(unit.group);
        continue;
      }
      if (!plan_groups(std::exchange(groups, {}), legs) || !plan_loop(unit.loop)) return false;
      legs.push_back({.loop = unit.loop});
    }
    return plan_groups(groups, legs);
  }

  /// Takes a pass off the front. It includes the next group as long as that is faster than a pass
  /// of its own.
  std::optional<FittedPass> take_pass(std::span<const int>& groups) const {
    std::size_t count = 1;
    for (double seconds = estimate(groups.first(1));
         count < std::min(groups.size(), kMostGroupsInPass); ++count) {
      const double joined = estimate(groups.first(count + 1));
      if (joined == kNever || joined > seconds + estimate(groups.subspan(count, 1))) break;
      seconds = joined;
    }
    for (; count > 0; --count) {
      std::optional<FittedPass> fitted = fit(Pass::of_groups(problem_, groups.first(count)));
      if (!fitted) continue;
      groups = groups.subspan(count);
      return fitted;
    }
    return std::nullopt;
  }

  bool plan_groups(std::span<const int> groups, std::vector<Leg>& legs) const {
    std::vector<Leg> passes;
    for (std::span<const int> rest = groups; !rest.empty();) {
      std::optional<FittedPass> fitted = take_pass(rest);
      if (!fitted) return false;
      passes.push_back({std::move(fitted)});
    }
    // Half of a graph may have more results than all of it.
    if (passes.size() > 1 && groups.size() <= kMostGroupsInPass &&
        estimate(groups) < seconds_of(passes)) {
      if (auto all = fit(Pass::of_groups(problem_, groups))) passes = {{std::move(all)}};
    }
    std::ranges::move(passes, std::back_inserter(legs));
    return true;
  }

  int stride_of(LoopId id) const {
    const int group = problem_.schedule.loops[id].stride_group;
    return group == kNone ? 1 : problem_.schedule.groups[group].group.steps;
  }

  /// In steps; 0 if the loop cannot run in rounds.
  std::int64_t longest_round(LoopId id) const {
    const std::vector<plan::Unit>& body = problem_.schedule.loops[id].body;
    return has_only_groups(body) ? kMostLaunchesInRound / std::ssize(body) * stride_of(id) : 0;
  }

  /// Of at most `most` steps, and no slower a step than `seconds`.
  std::optional<FittedPass> best_round(LoopId id, std::int64_t most, double seconds) const {
    std::vector<std::pair<double, std::int64_t>> candidates;
    for (std::int64_t steps = 1; steps <= most;) {
      const double each =
          estimate(Pass::of_steps(problem_, id, steps)) / static_cast<double>(steps);
      if (each == kNever) break;
      if (each <= seconds) candidates.emplace_back(each, steps);
      if (steps == most) break;
      steps = std::min(steps < stride_of(id) ? stride_of(id) : 2 * steps, most);
    }
    std::ranges::sort(candidates);
    for (const auto& [each, steps] : candidates) {
      if (auto fitted = fit(Pass::of_steps(problem_, id, steps), steps)) return fitted;
    }
    return std::nullopt;
  }

  bool plan_loop(LoopId id) {
    LoopRoute& own = route_.loops[id];
    std::int64_t left = problem_.sizes.steps[id];
    if (left == 0) return true;
    if (!plan_body(id, own.body)) return false;
    const double step_seconds = own.body.size() == 1 ? kNever : seconds_of(own.body);
    while (auto round = best_round(id, std::min(left, longest_round(id)), step_seconds)) {
      left %= round->steps;
      own.rounds.push_back(std::move(*round));
    }
    // The last period of an `until` may be shorter than the others.
    if (left > 0 || problem_.graph.is_period(id)) return true;
    own.body.clear();
    mark_in_place(id);
    return true;
  }

  void mark_in_place(LoopId id) {
    LoopRoute& own = route_.loops[id];
    for (std::size_t index = 0; index < own.in_place.size(); ++index) {
      const graph::Carry& carry = problem_.graph.loops[id].carries[index];
      own.in_place[index] = std::ranges::all_of(own.rounds, [&](const FittedPass& round) {
        return may_overwrite(problem_, round.pass, round.fit, carry.current, carry.next);
      });
    }
  }

  void account_for(const FittedPass& fitted) {
    route_.pass_bytes = std::max(route_.pass_bytes, fitted.fit.bytes);
    Footprint footprint;
    for (std::int64_t chunk = 0; chunk < fitted.fit.chunks(); ++chunk) {
      fitted.pass.trace(fitted.fit.grid, chunk, footprint);
      for (std::size_t index = 0; index < footprint.slabs.size(); ++index) {
        const Pass::Launch& launch = fitted.pass.launches()[index];
        const Extents sizes = sizes_of(footprint.slabs[index].box);
        const int inner = graph::first_axis(launch.regions.group().rank) + 1;
        if (!footprint.slabs[index].empty() && !std::equal(sizes.begin() + inner, sizes.end(),
                                                           launch.regions.domain().begin() + inner))
          route_.cuts_slices[launch.group] = true;
      }
    }
  }

  Route finish() {
    route_.cuts_slices.resize(problem_.schedule.groups.size());
    const auto account_for_all = [&](const std::vector<Leg>& legs) {
      for (const Leg& leg : legs) {
        if (leg.fitted) account_for(*leg.fitted);
      }
    };
    account_for_all(route_.body);
    for (const LoopRoute& loop : route_.loops) {
      account_for_all(loop.body);
      for (const FittedPass& round : loop.rounds) account_for(round);
    }
    place_spills(problem_, route_);
    return std::move(route_);
  }

  const Problem& problem_;
  std::int64_t limit_;
  Route route_;
};

/// Of the groups that run, the one that needs the most memory as a pass of its own.
void find_largest_group(const Problem& problem, LoopId scope, std::optional<FittedPass>& largest) {
  for (const plan::Unit& unit : problem.schedule.body_of(scope)) {
    if (unit.group == kNone) {
      if (problem.sizes.steps[unit.loop] > 0) find_largest_group(problem, unit.loop, largest);
      continue;
    }
    Pass pass = Pass::of_groups(problem, {&unit.group, 1});
    if (pass.launches().empty()) continue;
    Fit fit = smallest_fit(problem, pass);
    if (!largest || fit.bytes > largest->fit.bytes) largest = {std::move(pass), std::move(fit)};
  }
}

bool spills_count(const Problem& problem) { return problem.machine.target == plan::Target::cpu; }

/// Where spills count, smaller passes need not mean less memory. So of the routes whose passes get
/// `least` bytes, twice that and so on, this is the smallest.
std::optional<Route> smallest_with_spills(const Problem& problem, std::int64_t least) {
  const auto total = [](const Route& route) { return route.pass_bytes + route.spill_bytes; };
  std::optional<Route> best;
  for (std::int64_t limit = least; !best || limit < total(*best); limit = 2 * limit + 1) {
    std::optional<Route> route = RoutePlanner(problem, limit).in_passes();
    if (route && (!best || total(*route) < total(*best))) best = std::move(route);
  }
  return best;
}

std::string describe_largest_spill(const Problem& problem, const Route& route) {
  const graph::Graph& graph = problem.graph;
  const auto bytes = [&](const Spill& spill) {
    return graph::volume(problem.sizes.extents[spill.field]) * graph.fields[spill.field].type->size;
  };
  Spill largest = std::ranges::max(route.spills, {}, bytes);
  // A spare holds what the loop's body has computed.
  for (const graph::Loop& loop : graph.loops) {
    const auto carry = std::ranges::find(loop.carries, largest.field, &graph::Carry::current);
    if (carry != loop.carries.end()) largest.field = carry->next;
  }
  return fmt::format("all of {} has to be kept between passes ({} bytes)",
                     graph.fields[largest.field].label, bytes(largest));
}

}  // namespace

std::optional<Route> find_route(const Problem& problem, std::int64_t limit) {
  if (first_record(problem.graph) != kNone) return std::nullopt;
  std::optional<Route> route = RoutePlanner(problem, limit).in_passes();
  const auto fits = [&] { return route && route->pass_bytes + route->spill_bytes <= limit; };
  if (!spills_count(problem) || fits()) return route;
  if (route) route = RoutePlanner(problem, limit - route->spill_bytes).in_passes();
  if (fits()) return route;
  // Also where no route was found: this is the one whose size a refusal names.
  std::optional<FittedPass> largest;
  find_largest_group(problem, kNone, largest);
  route = smallest_with_spills(problem, largest ? largest->fit.bytes : 0);
  return fits() ? route : std::nullopt;
}

std::optional<Route> find_overlap(const Problem& problem, std::int64_t limit) {
  if (first_record(problem.graph) != kNone) return std::nullopt;
  std::optional<Route> route = RoutePlanner(problem, limit).in_one_pass();
  return route && route->spills.empty() ? route : std::nullopt;
}

Obstacle find_obstacle(const Problem& problem) {
  const graph::Graph& graph = problem.graph;
  if (const graph::StageId record = first_record(graph); record != kNone) {
    return {fmt::format("stage '{}' samples {} at any point, so the run cannot be split",
                        graph.stages[record].name, graph.domain_of(record).label),
            std::nullopt};
  }
  std::optional<FittedPass> largest;
  find_largest_group(problem, kNone, largest);
  Obstacle obstacle{"its fields are only copied", largest ? largest->fit.bytes : 0};
  if (largest) {
    const auto& buffers = largest->fit.buffers;
    const auto buffer = std::ranges::max_element(buffers, {}, &Fit::Buffer::bytes);
    const plan::Group& group = largest->pass.launches()[0].regions.group();
    obstacle.reason = fmt::format(
        "{} {} cannot be split any further, and holds {} {} at once ({} bytes)",
        group.stages.size() == 1 ? "stage" : "the group of", plan::stage_names(graph, group.stages),
        buffer->place == Fit::Place::kept ? "all of" : "a part of",
        graph.fields[largest->pass.values()[buffer - buffers.begin()].field].label, buffer->bytes);
  }
  if (!spills_count(problem)) return obstacle;
  const std::int64_t least_pass = *obstacle.limit;
  const Route route = *smallest_with_spills(problem, least_pass);
  obstacle.limit = route.pass_bytes + route.spill_bytes;
  if (route.spill_bytes > route.pass_bytes) {
    obstacle.reason = describe_largest_spill(problem, route);
  } else if (const auto tight = RoutePlanner(problem, least_pass).in_passes();
             tight && tight->spill_bytes > route.spill_bytes) {
    obstacle.reason = "with smaller chunks, " + describe_largest_spill(problem, *tight);
  }
  return obstacle;
}

}  // namespace headrace::execute
