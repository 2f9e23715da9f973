// Persistent kernels against kernel by kernel: the dispatch/ targets, and the models/ survey.
#include <algorithm>
#include <cmath>
#include <memory>

#include <fmt/core.h>
#include <headrace/error.hpp>

#include "dispatch/variants.hpp"
#include "our_plans.hpp"
#include "plan/pipelining.hpp"
#include "tune/dispatches.hpp"

namespace bench {
namespace {

namespace plan = hr::plan;
using SetUp = std::function<Subject(const hr::Device&, const Settings&)>;

constexpr std::array kModels{plan::Model::megakernel, plan::Model::coarse, plan::Model::fine};
constexpr int kOtherConfigs = 12;
constexpr std::size_t kConfirmed = 3;
constexpr int kMostGrainDoublings = 6;

SetUp subject_of(const std::vector<Row>& rows, const std::string& name) {
  return [set_up = std::ranges::find(rows, "gpu/" + name, &Row::name)->set_up](
             const hr::Device& device, const Settings& settings) {
    const auto workload = std::make_shared<Workload>(set_up(device));
    const auto referee = std::make_shared<Referee>(*workload, settings);
    Subject subject{.pipeline = {workload, &workload->pipeline},
                    .arguments = timed_arguments(*workload)};
    subject.inputs = bindings_for(workload->inputs);
    subject.outputs = bindings_for(workload->outputs);
    subject.time_and_check = [=](const std::string& contender, const hr::Program& program) {
      return referee->time(contender, headrace_contender(program, *workload));
    };
    return subject;
  };
}

std::vector<Timing> persistent_against_kernels(const Heats& heats, const Settings& settings) {
  Entries entries = other_configs(heats.problem(), heats.default_plan(), kOtherConfigs);
  entries.push_back({"default", heats.default_plan()});
  std::optional<plan::Plan> tuned;
  if (settings.tune_seconds > 0) {
    tuned = heats.tuned_plan(settings.tune_seconds);
    entries.push_back({"tuned, without parts", without_parts(*tuned)});
  }
  const Entries bases = entries;
  for (const auto scheduler : {plan::Scheduler::ticket, plan::Scheduler::counter}) {
    for (const Entry& base : bases)
      std::ranges::copy(
          hybrids(heats.problem(), base, {.scheduler = scheduler}, heats.subject().heavy),
          std::back_inserter(entries));
  }
  if (tuned && !tuned->parts.empty()) entries.push_back({"tuned", *tuned});
  heats.screen(entries);
  Entries coarser;
  for (const Entry& entry : entries) {
    for (int doublings = 1; doublings <= 2 && coarser.size() < 4 * kConfirmed; ++doublings) {
      if (!entry.plan.parts.empty()) coarser.push_back(at_grain(heats.problem(), entry, doublings));
    }
  }
  heats.screen(coarser);
  std::ranges::copy(coarser, std::back_inserter(entries));
  std::ranges::stable_sort(entries, {}, &Entry::ms);

  std::vector<Timing> timings;
  for (const Role role : {Role::baseline, Role::chosen_plan}) {
    std::size_t confirmed = 0;
    for (const Entry& entry : entries) {
      if (entry.plan.parts.empty() != (role == Role::baseline)) continue;
      if (settings.tune_log)
        fmt::print(stderr, "{:.4f} ms: {} {}\n", entry.ms, entry.name, entry.refusal);
      if (confirmed++ < kConfirmed) timings.push_back(heats.confirm(entry, role));
    }
  }
  // The report takes the plan of the last.
  std::ranges::stable_sort(timings, std::greater{}, &Timing::ms);
  return timings;
}

/// The default plan's groups under every model and scheduler, each at its best grain.
std::vector<Timing> survey_models(const Heats& heats, const Settings& /*settings*/) {
  const hr::tuning::TuningProblem problem = heats.problem();
  const Entry base{"", heats.default_plan()};
  Entry completing{"run to completion", {}};
  try {
    completing.plan = run_to_completion(problem.graph, problem.sizes, problem.machine);
  } catch (const hr::Error& error) {
    completing.refusal = error.what();
  }
  Entries compiled_together{base, completing, hybrids(problem, base, {}).front()};
  heats.screen(compiled_together);
  std::vector<Timing> timings{heats.confirm({"kernel by kernel", base.plan}, Role::baseline),
                              heats.confirm(completing, Role::tried_plan)};

  Timing best{"the best in parts", Role::chosen_plan};
  for (const plan::Model model : kModels) {
    for (const plan::Scheduler scheduler : schedulers_for(problem)) {
      const bool plotted = model == plan::Model::megakernel;
      Entries entries;
      const Entry whole = hybrids(problem, base, {model, scheduler}).front();
      for (int doublings = 0; doublings <= kMostGrainDoublings; doublings += plotted ? 1 : 3)
        entries.push_back(at_grain(problem, whole, doublings));
      heats.screen(entries);
      Timing timing = heats.confirm(entries.front(), Role::tried_plan);
      for (const Entry& entry : entries) {
        if (plotted && std::isfinite(entry.ms)) timing.figures[entry.name] = entry.ms;
      }
      if (plotted && timing.ms) {
        timing.figures[fmt::format("outside tasks, {}", name_of(scheduler))] =
            heats.share_outside_tasks(entries.front().plan);
      }
      if (timing.ms && (!best.ms || timing.ms < best.ms)) best.ms = timing.ms;
      timings.push_back(std::move(timing));
    }
  }
  timings.push_back(best);
  return timings;
}

Row row_of(const std::string& name, const SetUp& set_up,
           std::vector<Timing> (*measure)(const Heats&, const Settings&)) {
  return {name, [=](const Settings& settings) {
            const hr::Device device = hr::Device::cuda();
            return Measurement{device.model(),
                               measure(Heats(set_up(device, settings), device), settings)};
          }};
}

}  // namespace

std::vector<Row> dispatch_rows(const std::vector<Row>& gpu_rows) {
  std::vector<Row> rows{
      row_of("dispatch/hotspot-512", subject_of(gpu_rows, "hotspot-512"),
             persistent_against_kernels),
      row_of("dispatch/faces-one-frame", one_frame_of_faces, persistent_against_kernels)};
  for (const std::string name :
       {"hotspot-512", "hotspot-8192", "cell-16", "box-u8", "pyramid", "laplacian-960"})
    rows.push_back(row_of("models/" + name, subject_of(gpu_rows, name), survey_models));
  rows.push_back(row_of("models/faces-one-frame", one_frame_of_faces, survey_models));
  return rows;
}

}  // namespace bench
