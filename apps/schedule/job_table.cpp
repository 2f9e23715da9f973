#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "io/csv.hpp"
#include "io/labels.hpp"
#include "schedule/header.hpp"
#include "schedule/job_file.hpp"
#include "schedule/numbers.hpp"
#include "schedule/summary_row.hpp"

namespace schedule {
namespace {

using headrace::flowshop::Job;

class JobTable {
 public:
  explicit JobTable(std::span<const std::string> lines)
      : header_(find_header(lines)),
        rows_(io::parse_csv(lines.subspan(header_.line),
                            static_cast<std::int64_t>(header_.line) + 1, header_.delimiter)) {
    std::erase_if(rows_, [&](const io::CsvRow& row) {
      return row.fields == header_.titles ||
             (row.fields.size() == 1 && row.fields[0].starts_with('#'));
    });
    std::vector<Cell> numbers;
    for (const io::CsvRow& row : rows_) {
      check_width(row);
      for (int column = kUpload; column <= kWeight; ++column) numbers.push_back(cell(row, column));
    }
    mark_ = decimal_mark(numbers, header_.delimiter != ';');
    drop_summaries();
  }

  JobFile read() {
    JobFile file{.problem = {}, .ignored_columns = header_.ignored};
    std::vector<Job>& jobs = file.problem.jobs;
    for (const io::CsvRow& row : rows_) {
      jobs.push_back(job_in(row));
      file.lines.push_back(row.line);
      const auto [known, is_new] = by_name_.emplace(jobs.back().name, jobs.size() - 1);
      if (!is_new)
        fail_at(row.line, fmt::format("the name '{}' is in line {} too", known->first,
                                      file.lines[known->second]));
    }
    if (jobs.empty()) throw headrace::Error("the table holds no jobs");
    for (std::size_t job = 0; job < jobs.size(); ++job)
      add_names(cell(rows_[job], kAfter), 0, jobs[job].after);
    return file;
  }

 private:
  Cell cell(const io::CsvRow& row, int column) const {
    const std::size_t place = header_.places[column].value_or(row.fields.size());
    return {place < row.fields.size() ? std::string_view(row.fields[place]) : "", row.line};
  }

  std::optional<double> amount(const io::CsvRow& row, Column column) const {
    if (column > kDownload && cell(row, column).text.empty()) return std::nullopt;
    return read_amount(cell(row, column), mark_, kColumnNames[column]);
  }

  // A row may be wider than the header by empty fields, if all are.
  void check_width(const io::CsvRow& row) const {
    const std::size_t width = header_.titles.size();
    if (row.fields.size() <= width) return;
    if (row.fields.size() == rows_.front().fields.size() &&
        std::ranges::all_of(std::span(row.fields).subspan(width), &std::string::empty))
      return;
    fail_at(row.line,
            fmt::format("{} fields, but the header has {}; quote a field that holds the delimiter",
                        row.fields.size(), width));
  }

  void drop_summaries() {
    std::vector<TimedRow> timed;
    for (const io::CsvRow& row : rows_) {
      // pandas labels a row of sums in its unnamed index.
      const bool by_index = header_.titles[0].empty() && io::names_summary(row.fields[0]);
      timed.push_back(
          {by_index ? std::string_view(row.fields[0]) : cell(row, kName).text, row.line, {}});
      for (const Column column : {kUpload, kKernel, kDownload}) {
        if (!cell(row, column).text.empty())
          timed.back().times[column - kUpload] = amount(row, column);
      }
    }
    const std::vector<bool> summaries = find_summaries(timed);
    std::vector<io::CsvRow> jobs;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (!summaries[i]) jobs.push_back(std::move(rows_[i]));
    }
    rows_ = std::move(jobs);
  }

  Job job_in(const io::CsvRow& row) {
    if (cell(row, kName).text.empty()) fail_at(row.line, "name is missing");
    return {.times = {*amount(row, kUpload), *amount(row, kKernel), *amount(row, kDownload)},
            .name = std::string(cell(row, kName).text),
            .release = amount(row, kRelease).value_or(0),
            .due = amount(row, kDue),
            .weight = amount(row, kWeight).value_or(1),
            .family = families_.emplace(cell(row, kFamily).text, families_.size()).first->second};
  }

  // Names may hold separators, so a text is cut only if it is no name, and at spaces last.
  void add_names(const Cell& list, std::size_t level, std::vector<int>& jobs) const {
    constexpr std::array<std::string_view, 3> kSeparators{";|\n", ",", " "};
    std::string_view text = list.text;
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    text = text.substr(0, text.find_last_not_of(' ') + 1);
    if (const auto known = by_name_.find(text); known != by_name_.end())
      return jobs.push_back(known->second);
    if (level == kSeparators.size() && !text.empty())
      fail_at(list.line, fmt::format("after names '{}', but there is no such job", text));
    while (!text.empty()) {
      const std::string_view part = text.substr(0, text.find_first_of(kSeparators[level]));
      add_names({part, list.line}, level + 1, jobs);
      text.remove_prefix(std::min(part.size() + 1, text.size()));
    }
  }

  Header header_;
  std::vector<io::CsvRow> rows_;
  char mark_ = '.';
  std::map<std::string, int, std::less<>> by_name_;
  std::map<std::string_view, int> families_;
};

}  // namespace

JobFile parse_job_table(std::span<const std::string> lines) { return JobTable(lines).read(); }

}  // namespace schedule
