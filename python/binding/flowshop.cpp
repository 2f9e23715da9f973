#include <headrace/flowshop.hpp>

#include "gil.hpp"

namespace headrace::python {
namespace {

flowshop::Problem problem_from(nb::handle given, std::optional<int> objective) {
  const auto [upload, download] = member<std::pair<double, double>>(given, "slowdown");
  flowshop::Problem problem{.jobs = {},
                            .devices = member<int>(given, "devices"),
                            .submitted = member<int>(given, "submitted"),
                            .setups = member<std::vector<std::vector<double>>>(given, "setups"),
                            .slowdown = {upload, download}};
  if (objective) problem.objective = static_cast<flowshop::Objective>(*objective);
  for (const nb::handle job : nb::getattr(given, "jobs")) {
    problem.jobs.push_back({.times = member<std::vector<double>>(job, "times"),
                            .name = member<std::string>(job, "name"),
                            .release = member<double>(job, "release"),
                            .due = member<std::optional<double>>(job, "due"),
                            .weight = member<double>(job, "weight"),
                            .family = member<int>(job, "family"),
                            .after = member<std::vector<int>>(job, "after"),
                            .behind = member<std::vector<int>>(job, "behind"),
                            .device = member<std::optional<int>>(job, "device")});
  }
  return problem;
}

nb::tuple to_tuple(const flowshop::Schedule& schedule) {
  nb::list placements;
  for (const flowshop::Placement& job : schedule.jobs) {
    nb::list spans;
    for (const auto [begin, end] : job.spans) spans.append(nb::make_tuple(begin, end));
    placements.append(nb::make_tuple(job.device, spans));
  }
  return nb::make_tuple(schedule.order, placements, static_cast<int>(schedule.objective),
                        schedule.makespan, schedule.weighted_completion,
                        schedule.weighted_tardiness, schedule.gap);
}

}  // namespace

void bind_flowshop(nb::module_& module) {
  nb::class_<flowshop::Problem>(module, "Problem")
      .def("__init__",
           [](flowshop::Problem* self, nb::handle given, std::optional<int> objective) {
             new (self) flowshop::Problem(problem_from(given, objective));
           })
      .def("simulate",
           [](const flowshop::Problem& problem, const std::vector<int>& order) {
             return to_tuple(flowshop::simulate(problem, order));
           })
      .def("solve", [](const flowshop::Problem& problem, const std::string& method,
                       std::optional<double> seconds, std::optional<std::int64_t> iterations,
                       std::uint64_t seed) {
        return to_tuple([&] {
          const Working working(/*stoppable=*/false);
          return flowshop::solve(problem, flowshop::parse_method(method),
                                 {seconds, iterations, seed});
        }());
      });
}

}  // namespace headrace::python
