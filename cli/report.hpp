// Results on standard output.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "io/team.hpp"

namespace cli {

using Table = std::vector<std::vector<std::int64_t>>;

struct Fact {
  std::string name;
  std::variant<std::string, std::int64_t, double, io::Extents, Table, std::vector<Table>,
               std::vector<double>, std::vector<std::string>>
      value;
};
using Report = std::vector<Fact>;

enum class Style { table, line, json };

void print(const Report& report, Style style);
/// Prints a JSON object as it is, on one line, or as an indented table.
void print_object(std::string_view json, Style style);
/// Throws if standard output does not take it.
void print_text(std::string_view text);

/// Adds the min, max and mean. All three are NaN if a value is.
template <class T>
void add_summary(Report& report, const io::Array<T>& array, io::Team* team = nullptr) {
  double least = std::numeric_limits<double>::infinity();
  double most = -least;
  double sum = 0;
  const auto include = [&](double low, double high) {
    least = std::isnan(low) ? low : std::min(least, low);
    most = std::isnan(high) ? high : std::max(most, high);
  };
  for (const T element : array.values()) {
    const auto value = static_cast<double>(element);
    include(value, value);
    sum += value;
  }
  for (const auto& [low, high] : io::from_all(team, std::array{least, most})) include(low, high);
  sum = io::total(team, sum);
  report.push_back({"min", least});
  report.push_back({"max", most});
  report.push_back({"mean", sum / static_cast<double>(io::total(team, array.size()))});
}

}  // namespace cli
