// Headrace's side of a row: its pipeline under each plan that the settings ask for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <headrace/program.hpp>

#include "referee.hpp"
#include "row.hpp"
#include "workload.hpp"

namespace bench {

struct CompiledPlan {
  Timing timing;  ///< not yet timed; it holds the error if the plan was refused
  std::optional<hr::Program> program{};
};

/// Compiles the plans side by side.
std::vector<CompiledPlan> compile_plans(const std::string& row, const Workload& workload,
                                        const hr::Device& device, const Settings& settings);

/// For a row that compiles and runs its own programs: `time` is called with each plan in turn.
std::vector<Timing> time_plans(const std::string& row, const Settings& settings,
                               const std::function<double(const hr::Options&)>& time);

Contender headrace_contender(const hr::Program& program, const Workload& workload);

}  // namespace bench
