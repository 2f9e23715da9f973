#include <algorithm>
#include <cctype>
#include <sstream>

#include <fmt/core.h>

#include "io/csv.hpp"
#include "schedule/job_file.hpp"
#include "schedule/numbers.hpp"

namespace schedule {
namespace {

struct NumberLine {
  std::int64_t line;
  std::vector<double> values;
};

/// As the line of an instance's sizes.
bool is_whole_numbers(std::string_view line) {
  const std::size_t first = line.find_first_not_of(" \t");
  return line.find_first_not_of("0123456789 \t") == std::string::npos &&
         line.find_first_of(" \t", first) < line.find_last_not_of(" \t");
}

/// Blank, a comment, a rule such as "+++++", or words such as "processing times :".
bool is_caption(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  const std::size_t digit = line.find_first_not_of("+-.");
  return digit > 2 || std::isdigit(static_cast<unsigned char>(line[digit])) == 0;
}

std::vector<NumberLine> number_lines(std::span<const std::string> lines) {
  std::vector<NumberLine> result;
  std::size_t count = 0;
  for (std::int64_t number = 1; const std::string& line : lines) {
    // A preface cites years and pages.
    if (result.empty() ? is_whole_numbers(line) : !is_caption(line)) {
      result.push_back({number, {}});
      std::istringstream words(line);
      for (std::string word; words >> word;) {
        if (++count > io::kMaxFields)
          fail_at(number, fmt::format("the file is over the limit of {} numbers", io::kMaxFields));
        result.back().values.push_back(read_amount({word, number}, '.', "a value"));
      }
    }
    ++number;
  }
  return result;
}

using headrace::flowshop::Problem;

Problem take_machine_lines(std::span<const NumberLine> lines, std::size_t jobs) {
  Problem problem;
  for (const auto& [line, times] : lines) {
    if (times.size() != jobs)
      fail_at(line, fmt::format("{} times, but a machine has one for each of {} jobs", times.size(),
                                jobs));
    problem.jobs.resize(jobs);
    for (std::size_t job = 0; job < jobs; ++job) problem.jobs[job].times.push_back(times[job]);
  }
  return problem;
}

/// Each is a job's pairs of a machine, counted from 0 or 1, and a time.
Problem take_job_lines(std::span<const NumberLine> lines, std::size_t machines) {
  Problem problem;
  const double first_machine = lines[0].values[0] == 1 ? 1 : 0;
  for (const auto& [line, pairs] : lines) {
    if (pairs.size() != 2 * machines) {
      fail_at(line, fmt::format("{} numbers, but a job has a machine and a time for each of {} "
                                "machines",
                                pairs.size(), machines));
    }
    std::vector<double>& times = problem.jobs.emplace_back().times;
    for (std::size_t step = 0; step < machines; ++step) {
      if (pairs[2 * step] != first_machine + static_cast<double>(step)) {
        fail_at(line,
                fmt::format("step {} is on machine {}, as in a job shop; in a flow shop every "
                            "job visits the machines in order",
                            step + 1, pairs[2 * step]));
      }
      times.push_back(pairs[2 * step + 1]);
    }
  }
  return problem;
}

/// With twice as many jobs as machines, both layouts have lines of one length, but not as many.
bool has_job_lines(std::span<const NumberLine> lines, std::size_t jobs, std::size_t machines) {
  if (lines.empty() || lines[0].values.size() != 2 * machines) return false;
  if (jobs != 2 * machines) return true;
  return lines.size() > machines && lines[machines].values.size() == jobs &&
         (machines > 1 || (lines[0].values[0] <= 1 && lines[1].values[0] == lines[0].values[0]));
}

/// Takes a line of sizes, and a line for each machine or for each job.
Problem take_instance(std::span<const NumberLine>& rest) {
  const auto& [first, sizes] = rest.front();
  const auto is_count = [](double value) {
    return value >= 1 && value <= 1e6 && value == static_cast<int>(value);
  };
  if ((sizes.size() != 2 && sizes.size() != 5) || !is_count(sizes[0]) || !is_count(sizes[1]))
    fail_at(first, "expected the numbers of jobs and machines, and perhaps a seed and two bounds");
  const auto jobs = static_cast<std::size_t>(sizes[0]);
  const auto machines = static_cast<std::size_t>(sizes[1]);
  const bool by_job = has_job_lines(rest.subspan(1), jobs, machines);
  const std::size_t count = by_job ? jobs : machines;
  if (rest.size() <= count) {
    fail_at(first, fmt::format("there are {} {}, but {} lines of times", count,
                               by_job ? "jobs" : "machines", rest.size() - 1));
  }
  const auto lines = rest.subspan(1, count);
  rest = rest.subspan(1 + count);
  return by_job ? take_job_lines(lines, machines) : take_machine_lines(lines, jobs);
}

}  // namespace

bool is_taillard(std::span<const std::string> lines) {
  for (const std::string& line : lines) {
    std::string lower = line;
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (lower.find("number of machines") != std::string::npos) return true;
    if (lower.find("kernel") != std::string::npos) return false;
    if (is_whole_numbers(line)) return true;
  }
  return false;
}

JobFile parse_taillard(std::span<const std::string> lines, std::optional<int> instance) {
  const std::vector<NumberLine> numbers = number_lines(lines);
  if (numbers.empty()) throw headrace::Error("the file holds no jobs");
  JobFile file;
  int count = 0;
  for (std::span rest(numbers); !rest.empty();) {
    Problem problem = take_instance(rest);
    if (++count == instance.value_or(1)) file.problem = std::move(problem);
  }
  if (instance ? *instance > count : count > 1)
    throw headrace::Error(
        fmt::format("the file holds {} instances; choose one with --instance", count));
  return file;
}

}  // namespace schedule
