// A row of the table of targets, and what measuring it gives.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace bench {

struct Settings {
  /// ROW.json in it replaces the row's default plan.
  std::optional<std::filesystem::path> plans;
  /// Every ROW/*.json in it is timed as well.
  std::optional<std::filesystem::path> try_plans;
  /// Holds faces/, with the photograph and the cascade.
  std::filesystem::path data;
  bool ours_only = false;
};

enum class Role { baseline, default_plan, chosen_plan, tried_plan };

/// One contender's median, or else why it has none.
struct Timing {
  std::string name;
  Role role;
  std::optional<double> ms{};
  std::string error{};
};

struct Measurement {
  std::string device;
  std::vector<Timing> timings;
};

struct Row {
  std::string name;
  std::function<Measurement(const Settings&)> measure;
};

// One function for each file in workloads/; main.cpp lists them.
std::vector<Row> box_rows();
std::vector<Row> cell_rows();
std::vector<Row> faces_rows();
std::vector<Row> hotspot_rows();
std::vector<Row> laplacian_rows();
std::vector<Row> pyramid_rows();

}  // namespace bench
