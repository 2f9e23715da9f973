// Flow shops from the files of Taillard and of the OR-Library, and from CSV tables.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <headrace/flowshop.hpp>

#include "io/file.hpp"

namespace schedule {

struct JobFile {
  headrace::flowshop::Problem problem;
  /// Where each job stands in a table. Empty for Taillard's format.
  std::vector<std::int64_t> lines{};
  std::vector<std::string> ignored_columns{};
};

/// `instance` counts from 1, in a Taillard file that holds several.
JobFile read_jobs(io::Source& source, std::optional<int> instance = {});

// Each takes all the file's lines.
bool is_taillard(std::span<const std::string> lines);
JobFile parse_taillard(std::span<const std::string> lines, std::optional<int> instance);
JobFile parse_job_table(std::span<const std::string> lines);

[[noreturn]] void fail_at(std::int64_t line, const std::string& cause);

}  // namespace schedule
