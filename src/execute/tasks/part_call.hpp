// What one launch of a part adds to its task graph: its rounds, and its groups' arguments.
#pragma once

#include <span>
#include <vector>

#include "execute/call.hpp"
#include "execute/group_launch.hpp"
#include "execute/loop_walker.hpp"
#include "execute/prepared.hpp"

namespace headrace::execute {

struct PartPortion {
  graph::Interval frames;
  /// That of the loop around the part.
  std::int64_t step = 0;
  /// If the part takes the steps between two tests of an `until`: those.
  graph::Interval period{};
};

/// Its vectors keep their capacity from launch to launch.
class PartCall {
 public:
  /// `exchanged`: see `PartImage`.
  void bind(const Prepared& prepared, const PreparedPart& part, const Call& call,
            const CarriedArrays& arrays, const PartPortion& portion,
            std::bitset<kernels::kMaxPhases> exchanged);

  /// The tasks that do work, and the events that a trigger gets.
  std::int64_t count_tasks(const TaskGraph& tasks) const;
  std::int64_t count_events(const TaskGraph& tasks) const;

  kernels::Rounds rounds{};
  std::vector<std::byte> arguments;

  void report_into(const Report* report) { launch_.report_into(report); }

 private:
  GroupLaunch launch_;
};

}  // namespace headrace::execute
