#include "our_plans.hpp"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace bench {
namespace {

namespace fs = std::filesystem;

struct Candidate {
  Role role;
  std::optional<fs::path> file{};
};

std::vector<Candidate> list_candidates(const std::string& row, const Settings& settings) {
  std::vector<Candidate> candidates;
  if (settings.plans && fs::exists(*settings.plans / (row + ".json"))) {
    candidates.push_back({Role::chosen_plan, *settings.plans / (row + ".json")});
  }
  if (candidates.empty() || !settings.ours_only) candidates.push_back({Role::default_plan});
  if (settings.try_plans && fs::exists(*settings.try_plans / row)) {
    for (const auto& entry : fs::directory_iterator(*settings.try_plans / row)) {
      const fs::path& file = entry.path();
      if (file.extension() == ".json") candidates.push_back({Role::tried_plan, file});
    }
  }
  return candidates;
}

std::string name_of(const Candidate& candidate, const std::string& row) {
  if (!candidate.file) return "default plan";
  if (candidate.role == Role::chosen_plan) return "plans/" + row + ".json";
  return candidate.file->filename();
}

hr::Plan read_plan(const fs::path& file) {
  const std::ifstream stream(file);
  if (!stream) throw std::runtime_error("cannot read " + file.string());
  std::ostringstream text;
  text << stream.rdbuf();
  return hr::Plan::from_json(text.str());
}

hr::Arguments arguments_for(std::optional<std::int64_t> steps) {
  if (!steps) return {};
  return {{"steps", *steps}};
}

hr::Bindings bindings_for(const std::vector<Array>& arrays) {
  hr::Bindings bindings;
  for (const Array& array : arrays) bindings.push_back({array.name, array.view});
  return bindings;
}

hr::Program compile_kernels(const Workload& workload, const hr::Device& device,
                            const Candidate& candidate) {
  hr::Options options;
  if (candidate.file) options.plan = read_plan(*candidate.file);
  hr::Program program = hr::compile(workload.pipeline, device, options);
  hr::Shapes shapes;
  for (const Array& input : workload.inputs) shapes[input.name] = input.view.shape();
  const std::optional<Steps>& steps = workload.steps;
  program.plan(shapes, arguments_for(steps ? std::optional(steps->timed) : std::nullopt));
  if (steps && steps->early) program.plan(shapes, arguments_for(steps->early));
  return program;
}

}  // namespace

std::vector<CompiledPlan> compile_plans(const std::string& row, const Workload& workload,
                                        const hr::Device& device, const Settings& settings) {
  const std::vector<Candidate> candidates = list_candidates(row, settings);
  std::vector<CompiledPlan> plans(candidates.size());
  std::atomic<std::size_t> next = 0;
  const auto compile_the_rest = [&] {
    for (std::size_t i = next++; i < plans.size(); i = next++) {
      plans[i].timing = {name_of(candidates[i], row), candidates[i].role};
      try {
        plans[i].program = compile_kernels(workload, device, candidates[i]);
      } catch (const std::exception& error) {
        plans[i].timing.error = error.what();
      }
    }
  };
  // Plain threads: a oneTBB worker that waits inside one compile could steal another.
  std::vector<std::jthread> threads(
      std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, plans.size()));
  for (std::jthread& thread : threads) thread = std::jthread(compile_the_rest);
  threads.clear();
  return plans;
}

std::vector<Timing> time_plans(const std::string& row, const Settings& settings,
                               const std::function<double(const hr::Options&)>& time) {
  std::vector<Timing> timings;
  for (const Candidate& candidate : list_candidates(row, settings)) {
    Timing timing{name_of(candidate, row), candidate.role};
    try {
      hr::Options options;
      if (candidate.file) options.plan = read_plan(*candidate.file);
      timing.ms = time(options);
    } catch (const std::exception& error) {
      timing.error = error.what();
    }
    timings.push_back(timing);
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
