#include "our_plans.hpp"

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "side_by_side.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

Timing from_file(std::string name, Role role, const fs::path& file) {
  Timing timing{std::move(name), role};
  try {
    const std::ifstream stream(file);
    if (!stream) throw std::runtime_error("cannot read " + file.string());
    std::ostringstream text;
    text << stream.rdbuf();
    timing.plan = hr::Plan::from_json(text.str());
  } catch (const std::exception& error) {
    timing.error = error.what();
  }
  return timing;
}

Timing from_tuner(const std::string& row, const Settings& settings, const Search& search) {
  Timing timing{"tuned plan", Role::chosen_plan};
  const std::int64_t compiled_before = hr::statistics().kernels_compiled;
  const auto compiled = [&] { return hr::statistics().kernels_compiled - compiled_before; };
  hr::TuneOptions options{.seconds = settings.tune_seconds};
  options.progress = [&, last = std::string()](const hr::Tuning& so_far) mutable {
    if (settings.tune_log && std::exchange(last, so_far.note) != so_far.note) {
      fmt::print(stderr, "{} {:.2f} s, {} kernels: {}\n", row, so_far.elapsed_seconds, compiled(),
                 so_far.note);
    }
    return true;
  };
  try {
    const hr::Tuning tuning = search({}, options);
    timing.plan = tuning.plan;
    timing.figures = {{"tune_seconds", tuning.elapsed_seconds},
                      {"run_off_ms", 1e3 * tuning.tuned_seconds},
                      {"run_off_default_ms", 1e3 * tuning.default_seconds},
                      {"plans_timed", tuning.plans_timed},
                      {"kernels_compiled", compiled()}};
    if (!tuning.faults.empty()) timing.error = tuning.faults.front();
  } catch (const std::exception& error) {
    timing.error = error.what();
  }
  return timing;
}

std::vector<Timing> list_plans(const std::string& row, const Settings& settings,
                               const Search& search) {
  std::vector<Timing> plans;
  if (const std::string file = row + ".json";
      settings.plans && fs::exists(*settings.plans / file)) {
    plans.push_back(from_file("plans/" + file, Role::chosen_plan, *settings.plans / file));
  } else if (settings.tune_seconds > 0) {
    plans.push_back(from_tuner(row, settings, search));
  }
  if (plans.empty() || !settings.ours_only) plans.push_back({"default plan", Role::default_plan});
  if (settings.try_plans && fs::exists(*settings.try_plans / row)) {
    for (const auto& entry : fs::directory_iterator(*settings.try_plans / row)) {
      const fs::path& file = entry.path();
      if (file.extension() == ".json")
        plans.push_back(from_file(file.filename(), Role::tried_plan, file));
    }
  }
  return plans;
}

hr::Arguments arguments_for(std::optional<std::int64_t> steps) {
  if (!steps) return {};
  return {{"steps", *steps}};
}

hr::Program compile_kernels(const Workload& workload, const hr::Device& device,
                            const std::optional<hr::Plan>& plan) {
  hr::Program program = hr::compile(workload.pipeline, device, {.plan = plan});
  program.plan(input_shapes(workload), timed_arguments(workload));
  return program;
}

}  // namespace

hr::Bindings bindings_for(const std::vector<Array>& arrays) {
  hr::Bindings bindings;
  for (const Array& array : arrays) bindings.push_back({array.name, array.view});
  return bindings;
}

hr::Shapes input_shapes(const Workload& workload) {
  hr::Shapes shapes;
  for (const Array& input : workload.inputs) shapes[input.name] = input.view.shape();
  return shapes;
}

hr::Arguments timed_arguments(const Workload& workload) {
  return arguments_for(workload.steps ? std::optional(workload.steps->timed) : std::nullopt);
}

std::vector<CompiledPlan> compile_plans(const std::string& row, const Workload& workload,
                                        const hr::Device& device, const Settings& settings) {
  const auto search = [&](const hr::Options& options, const hr::TuneOptions& budget) {
    return hr::tune(hr::compile(workload.pipeline, device, options), bindings_for(workload.inputs),
                    bindings_for(workload.outputs), timed_arguments(workload), budget);
  };
  std::vector<CompiledPlan> plans;
  for (Timing& timing : list_plans(row, settings, search)) plans.push_back({std::move(timing)});
  compile_side_by_side(plans, workload, device);
  return plans;
}

void compile_side_by_side(std::vector<CompiledPlan>& plans, const Workload& workload,
                          const hr::Device& device) {
  side_by_side(plans.size(), [&](std::size_t i) {
    Timing& timing = plans[i].timing;
    try {
      if (timing.error.empty()) plans[i].program = compile_kernels(workload, device, timing.plan);
    } catch (const std::exception& error) {
      timing.error = error.what();
    }
  });
}

std::vector<Timing> time_plans(const std::string& row, const Settings& settings,
                               const Search& search,
                               const std::function<double(const hr::Options&)>& time) {
  std::vector<Timing> timings = list_plans(row, settings, search);
  for (Timing& timing : timings) {
    try {
      if (timing.error.empty()) timing.ms = time({.plan = timing.plan});
    } catch (const std::exception& error) {
      timing.error = error.what();
    }
  }
  return timings;
}

Contender headrace_contender(const hr::Program& program, const Workload& workload) {
  return [program, &workload](std::optional<std::int64_t> steps) {
    return
        [program, inputs = bindings_for(workload.inputs), outputs = bindings_for(workload.outputs),
         arguments = arguments_for(steps)] { program.run(inputs, outputs, arguments); };
  };
}

}  // namespace bench
