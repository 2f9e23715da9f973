// A plan as plain data. docs/plans.md describes each member.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "plan/machine.hpp"

namespace headrace::plan {

enum class Kind { direct, tile, march, planes, collective };
inline constexpr std::array kKinds{Kind::direct, Kind::tile, Kind::march, Kind::planes,
                                   Kind::collective};

/// How a group's tasks are computed.
struct KernelConfig {
  Kind kind = Kind::direct;
  int steps = 1;
  /// Direct and tile: a task's extents, without its halo.
  std::vector<std::int64_t> tile{};
  /// On a GPU, a thread's elements along the last axis (direct, march, planes, a histogram) and
  /// the one before it (tile, planes, and march in 3-D).
  int width = 1;
  int rows = 1;
  /// On a GPU: the slices that a warp marches, or the tiles that a direct task stacks.
  int depth = 1;
  /// March and planes.
  int unroll = 1;
  int prefetch = 1;
  /// Of a block that marches or counts a histogram.
  int warps = 1;
  /// Direct, on a GPU: the entries of each small table that a task keeps in shared memory.
  int table = 1;
  /// March: the frames that a warp takes side by side, each with its share of the lanes.
  int strips = 1;

  bool operator==(const KernelConfig&) const = default;
};

enum class Model { megakernel, coarse, fine };
enum class Scheduler { counter, timer, event, ticket };

/// How the tasks of some groups are dispatched within one launch. docs/pipelining.md describes it.
struct Part {
  Model model = Model::megakernel;
  Scheduler scheduler = Scheduler::counter;
  /// In flight at once.
  int frames = 4;
  /// The tasks that a block takes at once.
  int batch = 1;
  /// Multiprocessors, and blocks on each; 0 for as many as there is room for.
  int sms = 0;
  int blocks = 0;
  int trigger_sms = 1;
  int period_ns = 200;
  int timeout_ms = 10000;

  bool has_trigger() const {
    return scheduler == Scheduler::timer || scheduler == Scheduler::event;
  }
  bool operator==(const Part&) const = default;
};

/// A group's place in a part.
struct Membership {
  /// Counts from 1; 0 for a group that is a kernel of its own.
  int part = 0;
  /// The unit tasks in one task, along each axis. Empty for the least that occupies a block.
  std::vector<std::int64_t> grain{};
  /// Its weight when the blocks are shared out; 0 for its modelled time.
  int share = 0;

  bool operator==(const Membership&) const = default;
};

struct GroupPlan {
  std::vector<std::string> stages;
  KernelConfig config;
  Membership membership{};

  bool operator==(const GroupPlan&) const = default;
};

struct Plan {
  Target target = Target::cpu;
  std::vector<GroupPlan> groups{};
  std::vector<Part> parts{};

  bool operator==(const Plan&) const = default;
};

struct ConfigSetting {
  const char* key;
  int KernelConfig::*member;
};
/// Every number of a config but its tile's.
std::vector<ConfigSetting> config_settings();

std::string_view name_of(Kind kind);
std::string_view name_of(Target target);
std::string_view name_of(Model model);
std::string_view name_of(Scheduler scheduler);

/// The same groups, kernel by kernel.
Plan without_parts(Plan plan);

std::string to_json(const Plan& plan);
/// Checks the form alone; `make_schedule` checks a plan against a graph.
Plan from_json(std::string_view text);

}  // namespace headrace::plan
