// The table on standard output, and the JSON file.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "row.hpp"

namespace bench {

void print_heading(const std::string& device);
/// One line, then any errors; or, if plans were tried, every contender by time.
void print_row(const std::string& row, const Measurement& measurement);
void write_json(const std::filesystem::path& file, const std::map<std::string, Measurement>& rows);

/// Whether our own plans all gave a time, and some baseline did if any was run.
bool is_complete(const Measurement& measurement);

}  // namespace bench
