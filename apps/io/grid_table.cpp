#include "io/grid_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "io/labels.hpp"

namespace io {

namespace {

/// The rows of a table, or its columns.
struct TableLines {
  const char* name;
  const float* values;
  std::int64_t count, length;
  std::int64_t stride, step;

  double at(std::int64_t line, std::int64_t place) const {
    return values[line * stride + place * step];
  }
  double rise(std::int64_t line, std::int64_t place) const {
    return line + 1 < count ? at(line + 1, place) - at(line, place) : 0;
  }
  bool starts_smoothly(std::int64_t place, double slack) const {
    return std::abs(rise(0, place)) <=
           3 * (std::abs(rise(1, place)) + std::abs(rise(2, place))) + slack;
  }
  bool starts_far(std::int64_t place) const {
    return std::abs(rise(0, place)) > std::abs(at(1, place)) / 4;
  }
  TableLines reversed() const {
    return {name, values + (count - 1) * stride, count, length, -stride, step};
  }
  bool everywhere(const auto& holds, std::int64_t from = 0) const {
    while (from < length && holds(from)) ++from;
    return from >= length;
  }
};

bool is_about(double value, double wanted, double tolerance) {
  return std::abs(value - wanted) <= tolerance;
}

/// Whether the first line is evenly spaced from `from` on, and unlike the lines beside it.
bool is_axis(const TableLines& lines, std::int64_t from) {
  constexpr std::int64_t kShortestScale = 4;
  const std::int64_t length = lines.length - from;
  if (length < (from == 0 ? 2 : 3)) return false;
  const double first = lines.at(0, from);
  const double range = lines.at(0, lines.length - 1) - first;
  const double step = range / static_cast<double>(length - 1);
  const double slack = std::abs(step) / 50;
  const auto is_even = [&](std::int64_t i) {
    return is_about(lines.at(0, i), first + static_cast<double>(i - from) * step, slack);
  };
  if (step == 0 || !lines.everywhere(is_even, from)) return false;

  // The edge of a ramp is evenly spaced too, but leads on to the lines beside it.
  const auto is_ramp = [&](std::int64_t i) {
    return is_about(lines.rise(0, i), lines.count > 2 ? lines.rise(1, i) : lines.rise(0, from),
                    slack);
  };
  const auto is_smooth = [&](std::int64_t i) { return lines.starts_smoothly(i, slack); };
  const auto is_far = [&](std::int64_t i) { return lines.starts_far(i); };
  if (lines.everywhere(is_ramp, from)) return false;
  if (step == 1 && (first == 0 || first == 1)) return true;
  return length >= kShortestScale && !lines.everywhere(is_smooth, from) &&
         (std::abs(first) <= std::abs(range) || lines.everywhere(is_far, from));
}

/// Whether the last line holds the sums or the means of those before it.
bool ends_in_summary(const TableLines& lines) {
  const std::int64_t last = lines.count - 1;
  if (last < 2) return false;
  bool are_sums = true;
  bool are_means = true;
  // Zeros, a ramp or a wave can meet either by chance.
  bool sums_tell = false;
  bool means_tell = false;
  for (std::int64_t i = 0; i < lines.length && (are_sums || are_means); ++i) {
    double sum = 0;
    double largest = 0;
    for (std::int64_t line = 0; line < last; ++line) {
      sum += lines.at(line, i);
      largest = std::max(largest, std::abs(lines.at(line, i)));
    }
    const double value = lines.at(last, i);
    const double rounding = 1e-6 * largest;
    const auto differs = [&](double other) { return !is_about(value, other, 100 * rounding); };
    are_sums = are_sums && is_about(value, sum, 1e-3 * std::abs(sum));
    are_means = are_means && is_about(value, sum / static_cast<double>(last), rounding);
    sums_tell = sums_tell || (std::abs(sum) > 1.1 * largest &&
                              differs(2 * lines.at(last - 1, i) - lines.at(last - 2, i)));
    means_tell = means_tell || (differs(lines.at(0, i)) && differs(lines.at(last, 0)));
  }
  return (are_sums && sums_tell) || (are_means && means_tell);
}

std::size_t count_distinct(auto values) {
  std::ranges::sort(values);
  return std::unique(values.begin(), values.end()) - values.begin();
}

bool is_whole(const TableLines& lines, std::int64_t line, std::int64_t from = 0) {
  return lines.everywhere(
      [&](std::int64_t i) { return lines.at(line, i) == std::trunc(lines.at(line, i)); }, from);
}

/// Whether the first line has no value twice from `from` on, and is of another kind than the lines
/// beside it: whole among fractions, sorted among unsorted ones, or far from all of them.
bool is_irregular_axis(const TableLines& lines, std::int64_t from) {
  const std::int64_t length = lines.length - from;
  if (length < 3 + from || lines.count < 3) return false;
  std::vector<double> values;
  for (std::int64_t i = from; i < lines.length; ++i) values.push_back(lines.at(0, i));
  if (std::cmp_less(count_distinct(values), length)) return false;

  const auto is_sorted = [&](std::int64_t line, double sign) {
    return lines.everywhere(
        [&](std::int64_t i) { return sign * (lines.at(line, i) - lines.at(line, i - 1)) >= 0; },
        from + 1);
  };
  const auto is_apart = [&](std::int64_t i) {
    return lines.starts_far(i) && !lines.starts_smoothly(i, 0);
  };
  if (lines.everywhere(is_apart, from)) return true;

  // A boundary's values may be whole, or in order, but lead on to the lines beside them.
  constexpr std::int64_t kRarelySorted = 10;  // by chance, once in two million tables
  const auto is_monotonic = [&](std::int64_t line) {
    return is_sorted(line, 1) || is_sorted(line, -1);
  };
  const bool is_odd = (is_whole(lines, 0, from) && !is_whole(lines, 1, from)) ||
                      (length >= kRarelySorted && is_monotonic(0) && !is_monotonic(1));
  const bool leaves_square = lines.count == lines.length + 1;
  return is_odd &&
         (leaves_square || !lines.everywhere([&](std::int64_t i) { return !is_apart(i); }, from));
}

/// Whether `count` columns from `first` on give each row a place of its own in a lattice.
bool are_coordinates(const TableLines& columns, std::int64_t first, std::int64_t count) {
  const auto rows = static_cast<std::size_t>(columns.length);
  std::vector<std::array<double, 3>> places(rows);
  double lattice = 1;
  bool are_whole = true;
  for (std::int64_t axis = 0; axis < count; ++axis) {
    std::vector<double> values(rows);
    for (std::int64_t i = 0; i < columns.length; ++i)
      places[i][axis] = values[i] = columns.at(first + axis, i);
    const std::size_t distinct = count_distinct(std::move(values));
    if (distinct == 1) return false;
    lattice *= static_cast<double>(distinct);
    are_whole = are_whole && is_whole(columns, first + axis);
  }
  const bool is_sparse_list = are_whole && !is_whole(columns, first == 0 ? count : 0);
  return (lattice <= 1.25 * static_cast<double>(rows) || is_sparse_list) &&
         count_distinct(std::move(places)) == rows;
}

bool holds_coordinates(const TableLines& columns, std::span<const std::string> titles) {
  constexpr std::int64_t kWidestList = 8;
  if (columns.count < 3 || columns.count > kWidestList) return false;
  const auto has = [&](std::string_view word) {
    return std::ranges::any_of(titles, [&](const std::string& title) {
      const std::vector<std::string> words = words_of(title);
      return !words.empty() && words[0] == word;
    });
  };
  if ((has("x") && has("y")) || (has("i") && has("j")) || (has("lat") && has("lon")) ||
      (has("latitude") && has("longitude")))
    return true;
  return columns.length > columns.count &&
         (are_coordinates(columns, 0, 2) || are_coordinates(columns, 1, 2) ||
          (columns.count > 3 && are_coordinates(columns, 0, 3)));
}

/// As under "depth, c0, c1, c2".
bool has_labels_under_odd_title(const TableLines& columns, std::span<const std::string> titles) {
  if (titles.size() < 3 || words_of(titles[0]) == words_of(titles[1])) return false;
  const auto is_sorted = [&](double sign) {
    return columns.everywhere(
        [&](std::int64_t i) { return sign * (columns.at(0, i) - columns.at(0, i - 1)) > 0; }, 1);
  };
  const auto is_like_second = [&](const std::string& title) {
    return words_of(title) == words_of(titles[1]);
  };
  return std::ranges::all_of(titles.subspan(2), is_like_second) ||
         ((is_sorted(1) || is_sorted(-1)) && is_whole(columns, 0) && !is_whole(columns, 1));
}

}  // namespace

std::optional<std::string> find_foreign_numbers(const Array<float>& table,
                                                std::span<const std::string> titles) {
  const std::int64_t height = table.shape()[0];
  const std::int64_t width = table.shape()[1];
  const TableLines rows{"row", table.data(), height, width, width, 1};
  const TableLines columns{"column", table.data(), width, height, 1, width};
  if (holds_coordinates(columns, titles))
    return "this looks like a table of coordinates and values; write a row of the grid a line";
  for (const std::string& title : titles) {
    if (names_summary(title) || names_index(title)) {
      return fmt::format("the column {:?} looks like {}; remove it", title.substr(0, 40),
                         names_index(title) ? "row labels" : "a summary");
    }
  }
  if (is_axis(columns, 0) || is_axis(columns, 1) || has_labels_under_odd_title(columns, titles))
    return "the first column looks like row labels; remove it";
  if (is_axis(columns.reversed(), 0)) return "the last column looks like row labels; remove it";
  if (is_axis(rows, 0) || is_axis(rows, 1))
    return "the first row looks like column labels; remove it";
  for (const TableLines& lines : {rows, columns}) {
    if (ends_in_summary(lines))
      return fmt::format("the last {} looks like a summary of the others; remove it", lines.name);
  }
  if (is_irregular_axis(columns, 0) || is_irregular_axis(columns, 1))
    return "the first column looks like row labels; remove it";
  if (is_irregular_axis(columns.reversed(), 0))
    return "the last column looks like row labels; remove it";
  if (is_irregular_axis(rows, 0) || is_irregular_axis(rows, 1))
    return "the first row looks like column labels; remove it";
  return std::nullopt;
}

}  // namespace io
