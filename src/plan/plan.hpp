// A plan as plain data. docs/plans.md describes each member.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "plan/machine.hpp"

namespace headrace::plan {

enum class Kind { direct, tile, march, collective };
inline constexpr std::array kKinds{Kind::direct, Kind::tile, Kind::march, Kind::collective};

/// How a group's tasks are computed.
struct Tactic {
  Kind kind = Kind::direct;
  int steps = 1;
  /// Direct and tile: a task's extents, without its halo.
  std::vector<std::int64_t> tile{};
  /// On a GPU, a thread's elements along the last axis (direct, march, a histogram) and the one
  /// before it (tile, and march in 3-D).
  int width = 1;
  int rows = 1;
  /// On a GPU: the slices that a warp marches, or the tiles that a direct task stacks.
  int depth = 1;
  /// March only.
  int unroll = 1;
  int prefetch = 1;
  int warps = 1;

  bool operator==(const Tactic&) const = default;
};

struct GroupPlan {
  std::vector<std::string> stages;
  Tactic tactic;

  bool operator==(const GroupPlan&) const = default;
};

struct Plan {
  Target target = Target::cpu;
  std::vector<GroupPlan> groups{};

  bool operator==(const Plan&) const = default;
};

struct TacticSetting {
  const char* key;
  int Tactic::*member;
};
/// Every number of a tactic but its tile's.
std::vector<TacticSetting> tactic_settings();

std::string_view name_of(Kind kind);
std::string_view name_of(Target target);

std::string to_json(const Plan& plan);
/// Checks the form alone; `make_schedule` checks a plan against a graph.
Plan from_json(std::string_view text);

}  // namespace headrace::plan
