#include <array>
#include <climits>
#include <random>

#include <fmt/format.h>

#include "command.hpp"
#include "outputs.hpp"
#include "report.hpp"
#include "schedule/gantt.hpp"
#include "schedule/job_file.hpp"

namespace cli {

namespace {

namespace flowshop = headrace::flowshop;

constexpr std::array<std::string_view, 3> kObjectives{"makespan", "completion", "tardiness"};

schedule::JobFile generated_jobs() {
  std::minstd_rand random;
  schedule::JobFile file{{std::vector(12, flowshop::Job{std::vector<double>(3)})}};
  for (flowshop::Job& job : file.problem.jobs)
    std::ranges::generate(job.times, [&] { return 1 + random() % 99; });
  return file;
}

double parse_within(std::string_view text, double least, double most) {
  const double value = parse_real(text);
  if (value < least || value > most)
    throw UsageError(fmt::format("'{}' is not from {} to {}", text, least, most));
  return value;
}

flowshop::Objective parse_objective(std::string_view text) {
  const auto* known = std::ranges::find(kObjectives, text);
  if (known == kObjectives.end())
    throw UsageError(fmt::format("'{}' is not makespan, completion or tardiness", text));
  return static_cast<flowshop::Objective>(known - kObjectives.begin());
}

flowshop::Slowdown parse_slowdown(std::string_view text) {
  const std::size_t comma = text.find(',');
  return {parse_within(text.substr(0, comma), 1, 100),
          parse_within(text.substr(comma + 1), 1, 100)};
}

void set_setups(flowshop::Problem& problem, double time) {
  constexpr int kMostFamilies = 1000;
  const int families = std::ranges::max(problem.jobs, {}, &flowshop::Job::family).family + 1;
  if (families > kMostFamilies)
    throw headrace::Error(
        fmt::format("there are {} families; the limit is {}", families, kMostFamilies));
  if (families > 1) problem.setups.assign(families, std::vector(families, time));
}

void add_timetable(Report& report, const flowshop::Problem& problem,
                   const flowshop::Schedule& result) {
  std::vector<std::string> names;
  io::Extents devices;
  std::vector<double> starts;
  std::vector<double> ends;
  for (std::size_t job = 0; job < problem.jobs.size(); ++job) {
    names.push_back(problem.jobs[job].name);
    devices.push_back(result.jobs[job].device);
    starts.push_back(result.jobs[job].spans.front().begin);
    ends.push_back(result.jobs[job].spans.back().end);
  }
  report.push_back({"order", io::Extents(result.order.begin(), result.order.end())});
  if (!names.front().empty()) report.push_back({"names", names});
  report.insert(report.end(), {{"devices", devices}, {"starts", starts}, {"ends", ends}});
}

void add_orders(Report& report, const flowshop::Problem& problem,
                const flowshop::Schedule& result) {
  std::vector<std::vector<std::string>> orders(problem.devices);
  for (const int job : result.order) {
    const std::string& name = problem.jobs[job].name;
    orders[result.jobs[job].device].push_back(name.empty() ? std::to_string(job) : name);
  }
  for (int device = 0; device < problem.devices; ++device) {
    report.push_back({problem.devices > 1 ? fmt::format("GPU {}", device) : "order",
                      fmt::to_string(fmt::join(orders[device], ", "))});
  }
}

class ScheduleCommand : public Command {
 public:
  std::string name() const override { return "schedule"; }
  std::string summary() const override {
    return "Order jobs as a flow shop, and draw a Gantt chart";
  }

  std::vector<Option> options() override {
    using Text = const std::string&;
    return {inputs_option("JOBS",
                          "A CSV table of jobs, or a file in Taillard's or the OR-Library's format",
                          inputs_),
            {"--method", "NAME",
             "arrival, johnson, slope, mip, single-queue, neh, neh-gpu or best (the default)",
             [this](Text text) { method_ = flowshop::parse_method(text); }},
            {"--seconds", "S", "The time limit of mip and best",
             [this](Text text) { search_.seconds = parse_within(text, 1e-6, 1e6); }},
            {"--iterations", "N", "A limit for best that gives the same result on every machine",
             [this](Text text) { search_.iterations = parse_integer(text, 0, INT64_MAX); }},
            {"--seed", "N", "For best (default 1)",
             [this](Text text) { search_.seed = parse_integer(text, 0, INT64_MAX); }},
            {"--objective", "NAME",
             "makespan, completion or tardiness (default: as the columns suggest)",
             [this](Text text) { objective_ = parse_objective(text); }},
            integer_option("--gpus", "How many GPUs share the jobs", 1, 64, gpus_),
            {"--setup", "TIME", "What a change of family costs the kernel lane",
             [this](Text text) { setup_ = parse_within(text, 0, 1e18); }},
            {"--slowdown", "UP[,DOWN]",
             "How many times as long copies take while they overlap (default 1)",
             [this](Text text) { slowdown_ = parse_slowdown(text); }},
            {"--instance", "N", "Which instance of a file that holds several, from 1",
             [this](Text text) { instance_ = parse_integer(text, 1, INT_MAX); }},
            path_option("--gantt", "OUT.svg", "Draw the schedule", gantt_),
            switch_option("--json", "Print one line of JSON", json_)};
  }

  int run() override {
    if (inputs_.size() > 1) throw UsageError("schedule takes one file of jobs, or none");
    if (!gantt_.empty()) {
      require_extension(gantt_, {".svg"});
      Outputs(inputs_).claim(gantt_);
    }
    const schedule::JobFile file = load();
    const flowshop::Schedule result = solve(file);
    if (!gantt_.empty())
      io::write_file(
          gantt_, [&](io::Sink& sink) { sink.write(schedule::gantt_chart(file.problem, result)); });
    print(report_on(file.problem, result), json_ ? Style::json : Style::table);
    return 0;
  }

 private:
  schedule::JobFile load() const {
    const auto read = [&](io::Source& source) { return schedule::read_jobs(source, instance_); };
    schedule::JobFile file = inputs_.empty() ? generated_jobs() : io::read_file(inputs_[0], read);
    for (const std::string& column : file.ignored_columns)
      tell(fmt::format("{}: the column '{}' is ignored", inputs_[0], column));
    flowshop::Problem& problem = file.problem;
    problem.devices = gpus_;
    problem.slowdown = slowdown_;
    problem.objective = objective_;
    if (setup_.value_or(0) > 0) set_setups(problem, *setup_);
    if (!setup_ && std::ranges::any_of(problem.jobs, &flowshop::Job::family))
      tell(fmt::format("{}: families make no difference without --setup", inputs_[0]));
    return file;
  }

  flowshop::Schedule solve(const schedule::JobFile& file) const {
    try {
      return flowshop::solve(file.problem, method_, search_);
    } catch (const flowshop::JobError& error) {
      if (file.lines.empty()) throw;
      throw headrace::Error(
          fmt::format("{}: line {}: {}", inputs_[0], file.lines[error.job()], error.what()));
    }
  }

  Report report_on(const flowshop::Problem& problem, const flowshop::Schedule& result) const {
    Report report{{"method", std::string(name_of(method_))},
                  {"objective", std::string(kObjectives[static_cast<int>(result.objective)])},
                  {"makespan", result.makespan},
                  {"weighted_completion", result.weighted_completion}};
    if (std::ranges::any_of(problem.jobs,
                            [](const flowshop::Job& job) { return job.due.has_value(); }))
      report.push_back({"weighted_tardiness", result.weighted_tardiness});
    if (result.gap) report.push_back({"gap", *result.gap});
    (json_ ? add_timetable : add_orders)(report, problem, result);
    return report;
  }

  std::vector<std::string> inputs_;
  std::optional<int> instance_;
  flowshop::Method method_ = flowshop::Method::best;
  flowshop::SearchOptions search_;
  std::optional<flowshop::Objective> objective_;
  int gpus_ = 1;
  std::optional<double> setup_;
  flowshop::Slowdown slowdown_;
  std::string gantt_;
  bool json_ = false;
};

}  // namespace

Command& schedule_command() {
  static ScheduleCommand command;
  return command;
}

}  // namespace cli
