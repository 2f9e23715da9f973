// Tells a table's rows of sums and averages from its jobs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace schedule {

struct TimedRow {
  std::string_view label;
  std::int64_t line;
  /// Upload, kernel and download. A summary may leave some out.
  std::array<std::optional<double>, 3> times;
};

/// For each row, whether it only sums up the jobs. Throws if one could be a summary or a job.
std::vector<bool> find_summaries(std::span<const TimedRow> rows);

}  // namespace schedule
