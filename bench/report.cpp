#include "report.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <limits>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace bench {
namespace {

constexpr const char* kColumns = "{:<20} {:>9} {:>11} {:>6}  {}\n";

bool has(const Measurement& measurement, Role role) {
  return std::ranges::count(measurement.timings, role, &Timing::role) > 0;
}

std::optional<double> fastest(const Measurement& measurement, Role role) {
  std::optional<double> best;
  for (const Timing& timing : measurement.timings) {
    if (timing.role == role && timing.ms && (!best || timing.ms < best)) best = timing.ms;
  }
  return best;
}

std::optional<double> ours(const Measurement& measurement) {
  return fastest(measurement,
                 has(measurement, Role::chosen_plan) ? Role::chosen_plan : Role::default_plan);
}

std::string time_text(std::optional<double> ms) { return ms ? fmt::format("{:.3f}", *ms) : "-"; }

std::string ratio_text(std::optional<double> baseline, std::optional<double> ms) {
  return baseline && ms ? fmt::format("{:.2f}", *baseline / *ms) : "-";
}

void print_ranking(std::vector<Timing> timings, std::optional<double> baseline) {
  std::ranges::sort(timings, {}, [](const Timing& timing) {
    return timing.ms.value_or(std::numeric_limits<double>::infinity());
  });
  for (const Timing& timing : timings) {
    if (!timing.ms) break;
    fmt::print(kColumns, "", time_text(timing.ms), "", ratio_text(baseline, timing.ms),
               timing.name);
  }
}

nlohmann::json to_json(const Measurement& measurement) {
  nlohmann::json row{{"device", measurement.device}};
  if (const auto ms = ours(measurement)) row["ours_ms"] = *ms;
  if (const auto ms = fastest(measurement, Role::baseline)) row["baseline_ms"] = *ms;
  for (const auto& [name, role, ms, error, plan, figures] : measurement.timings) {
    if (role == Role::chosen_plan && plan) row["plan"] = nlohmann::json::parse(plan->to_json());
    for (const auto& [key, value] : figures) row[key] = value;
    if (!ms) {
      row["errors"][name] = error;
    } else if (role == Role::baseline) {
      row["baselines_ms"][name] = *ms;
    } else if (role == Role::comparison) {
      row["comparisons_ms"][name] = *ms;
    } else if (role == Role::tried_plan) {
      row["tried_ms"][name] = *ms;
    } else if (role == Role::default_plan) {
      row["default_ms"] = *ms;
    }
  }
  return row;
}

}  // namespace

void print_heading(const std::string& device) {
  fmt::print("{}\n", device);
  fmt::print(kColumns, "row", "ours ms", "baseline ms", "ratio", "contenders");
}

void print_row(const std::string& row, const Measurement& measurement) {
  std::string contenders;
  for (const Timing& timing : measurement.timings) {
    if (timing.role == Role::tried_plan) continue;
    if (!contenders.empty()) contenders += ", ";
    contenders += fmt::format("{} {}", timing.name, time_text(timing.ms));
  }
  const auto baseline = fastest(measurement, Role::baseline);
  fmt::print(kColumns, row, time_text(ours(measurement)), time_text(baseline),
             ratio_text(baseline, ours(measurement)), contenders);
  if (has(measurement, Role::tried_plan)) print_ranking(measurement.timings, baseline);
  for (const Timing& timing : measurement.timings) {
    if (!timing.ms) fmt::print("  {} failed: {}\n", timing.name, timing.error);
  }
  std::fflush(stdout);
}

void write_json(const std::filesystem::path& file, const std::map<std::string, Measurement>& rows) {
  nlohmann::json document = nlohmann::json::object();
  for (const auto& [name, measurement] : rows) document[name] = to_json(measurement);
  std::ofstream stream(file);
  stream << document.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
  stream.close();
  if (!stream) throw std::runtime_error("cannot write " + file.string());
}

bool is_complete(const Measurement& measurement) {
  return std::ranges::all_of(
      std::array{Role::baseline, Role::default_plan, Role::chosen_plan},
      [&](Role role) { return !has(measurement, role) || fastest(measurement, role); });
}

}  // namespace bench
