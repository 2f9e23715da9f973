#include "schedule/summary_row.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "io/labels.hpp"
#include "schedule/job_file.hpp"

namespace schedule {
namespace {

class TimeStatistics {
 public:
  void add(const TimedRow& job) {
    ++jobs_;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const double time = job.times[i].value_or(0);
      auto& [sum, least, most] = columns_[i];
      sum += time;
      least = std::min(least, time);
      most = std::max(most, time);
    }
  }

  double jobs() const { return jobs_; }
  bool are_alike() const {
    return std::ranges::all_of(columns_, [](const Times& c) { return c.least >= c.most; });
  }
  bool has_sums(const TimedRow& row, double tolerance) const {
    return all(row, [&](double time, const Times& c) {
      return std::abs(time - c.sum) <= tolerance * c.sum;
    });
  }
  /// The sums, means, least or most times, as a spreadsheet rounds them.
  bool has_statistic(const TimedRow& row) const {
    const auto is_mean = [&](double time, const Times& c) {
      return std::abs(time - c.sum / jobs_) <= kRounding * c.sum / jobs_;
    };
    return has_sums(row, kRounding) || all(row, is_mean) ||
           all(row, [](double time, const Times& c) { return time == c.least; }) ||
           all(row, [](double time, const Times& c) { return time == c.most; });
  }
  /// No sum, mean or median lies below the least.
  bool may_have_statistic(const TimedRow& row) const {
    return all(row, [](double time, const Times& c) { return time >= c.least; });
  }

 private:
  static constexpr double kRounding = 0.01;

  struct Times {
    double sum = 0;
    double least = std::numeric_limits<double>::infinity();
    double most = 0;
  };

  bool all(const TimedRow& row, const auto& holds) const {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (const auto time = row.times[i]; time && !holds(*time, columns_[i])) return false;
    }
    return true;
  }

  double jobs_ = 0;
  std::array<Times, 3> columns_{};
};

/// A kernel may well be called so.
bool names_operation(std::string_view label) {
  constexpr std::array<std::string_view, 9> kOperations{
      "sum", "mean", "average", "avg", "median", "min", "max", "count", "variance"};
  return std::ranges::count(kOperations,
                            label.substr(0, label.find_last_not_of("0123456789_") + 1)) > 0;
}

[[noreturn]] void refuse_doubtful_row(const TimedRow& row) {
  fail_at(
      row.line,
      fmt::format("'{:.40}' may be a summary of other rows; remove it, or rename it if it is a job",
                  row.label));
}

}  // namespace

std::vector<bool> find_summaries(std::span<const TimedRow> rows) {
  TimeStatistics plain;
  std::size_t end_of_plain = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (io::names_summary(rows[i].label)) continue;
    plain.add(rows[i]);
    end_of_plain = i + 1;
  }
  std::vector<bool> summaries(rows.size());
  TimeStatistics above;
  TimeStatistics group;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const TimedRow& row = rows[i];
    const bool may_be_job = names_operation(row.label);
    if (!io::names_summary(row.label)) {
      // A total in other words, or in another language.
      const auto [upload, kernel, download] = row.times;
      const bool tells = above.jobs() > 2 && !(upload == kernel && kernel == download);
      const bool hints = std::ranges::any_of(io::words_of(row.label), io::names_summary);
      if (i + 1 == end_of_plain && upload && kernel && download &&
          ((tells && above.has_sums(row, 1e-9)) ||
           (hints && !above.are_alike() && above.has_statistic(row))))
        refuse_doubtful_row(row);
    } else if (std::ranges::any_of(std::array{&above, &group, &plain}, [&](const auto* jobs) {
                 return (jobs->jobs() > 0 || !may_be_job) && jobs->has_statistic(row);
               })) {
      // Among the jobs, or after equal ones, a job can have such times by chance.
      if (may_be_job && (i < end_of_plain || plain.are_alike())) refuse_doubtful_row(row);
      summaries[i] = true;
      group = {};
      continue;
    } else if (!may_be_job || (i >= end_of_plain && plain.may_have_statistic(row))) {
      refuse_doubtful_row(row);
    }
    above.add(row);
    group.add(row);
  }
  return summaries;
}

}  // namespace schedule
