#include <algorithm>
#include <cstdio>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include "report.hpp"
#include "row.hpp"

namespace bench {
namespace {

std::vector<Row> select_rows(const std::vector<std::string>& prefixes) {
  std::vector<Row> rows;
  for (const auto& list :
       {hotspot_rows(), cell_rows(), box_rows(), pyramid_rows(), laplacian_rows(), faces_rows()}) {
    rows.insert(rows.end(), list.begin(), list.end());
  }
  for (const std::string& prefix : prefixes) {
    if (std::ranges::none_of(rows, [&](const Row& row) { return row.name.starts_with(prefix); })) {
      throw CLI::ValidationError("--only", fmt::format("no row begins with '{}'", prefix));
    }
  }
  std::erase_if(rows, [&](const Row& row) {
    return !prefixes.empty() && std::ranges::none_of(prefixes, [&](const std::string& prefix) {
      return row.name.starts_with(prefix);
    });
  });
  return rows;
}

bool measure_rows(const std::vector<Row>& rows, const Settings& settings,
                  const std::optional<std::filesystem::path>& json) {
  std::map<std::string, Measurement> results;
  bool complete = true;
  for (const Row& row : rows) {
    try {
      const Measurement measurement = row.measure(settings);
      if (results.empty()) print_heading(measurement.device);
      print_row(row.name, measurement);
      complete = complete && is_complete(measurement);
      results.emplace(row.name, measurement);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{} was not measured: {}\n", row.name, error.what());
      complete = false;
    }
    // After every row, so that a crash or a time limit keeps the earlier ones.
    if (json) write_json(*json, results);
  }
  return complete;
}

int run(int argc, char** argv) {
  std::vector<std::string> prefixes;
  std::optional<std::filesystem::path> json;
  Settings settings;
  bool default_plans = false;

  CLI::App app("Times Headrace against its baselines.", "run");
  app.add_option("--only", prefixes, "Measure the rows that begin with this")->type_name("PREFIX");
  app.add_option("--json", json, "Write the results here")->type_name("FILE");
  app.add_option("--plans", settings.plans, "Use DIR/ROW.json, where it exists, as a row's plan")
      ->type_name("DIR")
      ->take_last();
  app.add_option("--data", settings.data, "Read the photograph and the cascade from DIR/faces")
      ->type_name("DIR")
      ->take_last();
  app.add_flag("--default-plans", default_plans, "Ignore the plan files");
  app.add_option("--try-plans", settings.try_plans, "Also time and check every DIR/ROW/*.json")
      ->check(CLI::ExistingDirectory);
  app.add_flag("--ours-only", settings.ours_only, "Skip the baselines, and repeat few times");

  std::vector<Row> rows;
  try {
    app.parse(argc, argv);
    rows = select_rows(prefixes);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (default_plans) settings.plans.reset();
  return measure_rows(rows, settings, json) ? 0 : 1;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::run(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench: {}\n", error.what());
    return 1;
  }
}
