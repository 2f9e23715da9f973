#include "runner.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <ranges>
#include <utility>

#include <fmt/core.h>

#include "io/file.hpp"
#include "tuning.hpp"

namespace cli {

namespace hr = headrace;

namespace {

constexpr std::size_t kMaxPlanBytes = 16 << 20;
constexpr std::size_t kMaxBundleBytes = 1 << 30;
constexpr double kMaxTuneSeconds = 1e6;
constexpr std::int64_t kCheckpointEvery = 10000;

void check_device_name(const std::string& name) {
  constexpr std::string_view kNumbered = "cuda:";
  if (name.starts_with(kNumbered)) {
    parse_integer(name.substr(kNumbered.size()), 0, 1023);
  } else if (name != "auto" && name != "cpu" && name != "cuda") {
    throw UsageError(fmt::format("'{}' is not auto, cpu, cuda or cuda:N", name));
  }
}

double parse_tune_seconds(const std::string& text) {
  const double seconds = text.empty() ? hr::TuneOptions{}.seconds : parse_positive(text);
  if (seconds > kMaxTuneSeconds)
    throw UsageError(fmt::format("'{}' is over {} seconds", text, kMaxTuneSeconds));
  return seconds;
}

void require_one_source_of_plans(const RunSettings& settings) {
  const bool searches = settings.tune_seconds || !settings.import_plan.empty();
  const std::array given{!settings.plan.empty(), !settings.bundle.empty(),
                         settings.tune_seconds.has_value(), !settings.import_plan.empty(),
                         settings.library.plan_store.has_value()};
  if (std::ranges::count(given, true) > 1)
    throw UsageError("give only one of --tune, --plan, --import-plan, --bundle and --default-plan");
  if (searches && settings.library.checked)
    throw UsageError("--checked interprets the stages, so it has no plan to tune or import");
}

io::Extents parse_split(std::string_view text) {
  constexpr std::size_t kMostAxes = 3;
  io::Extents counts;
  for (const auto count : std::views::split(text, 'x'))
    counts.push_back(parse_integer({count.begin(), count.end()}, 1, 1 << 20));
  if (counts.empty() || counts.size() > kMostAxes)
    throw UsageError(fmt::format("'{}' is not a split such as 8, 2x4 or 2x2x2", text));
  return counts;
}

hr::Device open_device(const RunSettings& settings) {
  const int ranks = team() != nullptr ? team()->size() : 1;
  const std::int64_t blocks = hr::Shape(std::span(settings.split)).elements();
  if (!settings.split.empty() && blocks != ranks)
    throw UsageError(fmt::format("--split has {0} blocks, so it needs mpirun -n {0}", blocks));
  if (team() == nullptr) return hr::Device::parse(settings.device);
  if (settings.tune_seconds || settings.library.checked)
    throw UsageError("--tune and --checked need one process; give the ranks a tuned --plan");
  if (!settings.split.empty()) team()->split(settings.split);
  return team()->device(settings.device);
}

hr::Plan read_plan(const std::string& path) {
  return io::read_file(path, [](io::Source& source) {
    return hr::Plan::from_json(source.read_rest(kMaxPlanBytes));
  });
}

RunSettings with_library_options(RunSettings settings) {
  require_one_source_of_plans(settings);
  settings.library.batched = true;  // the commands tell channels from frames themselves
  if (!settings.trace.empty()) settings.library.trace.emplace();
  if (!settings.plan.empty()) settings.library.plan = read_plan(settings.plan);
  if (!settings.bundle.empty()) {
    settings.library.bundle = io::read_file(
        settings.bundle, [](io::Source& source) { return source.read_rest(kMaxBundleBytes); });
  }
  return settings;
}

}  // namespace

std::vector<Option> RunSettings::with_shared(std::vector<Option> own) {
  own.insert(
      own.end(),
      {{"--device", "NAME", "auto (default), cpu, cuda or cuda:N",
        [this](const std::string& name) {
          check_device_name(name);
          device = name;
        }},
       {"--tune", "[=SECONDS]",
        "Search for the fastest plan for 60 s, or as in --tune=15, and keep it for later runs",
        [this](const std::string& text) { tune_seconds = parse_tune_seconds(text); }},
       {"--default-plan", "", "Use the default plan, even if a tuned one is kept",
        [this](const std::string&) { library.plan_store = ""; }},
       path_option("--plan", "FILE", "Use this plan instead of the default one", plan),
       path_option("--save-plan", "FILE", "Write the plan that was used, as JSON", save_plan),
       path_option("--import-plan", "FILE", "Use this plan, and keep it for later runs",
                   import_plan),
       path_option("--save-bundle", "FILE", "Write the plan with its compiled kernels",
                   save_bundle),
       path_option("--bundle", "FILE", "Use a saved bundle; no compiler is needed", bundle),
       path_option("--trace", "FILE", "Write a timeline of the runs, for Perfetto", trace),
       switch_option("--explain", "Print the groups, tiles, traffic and generated source", explain),
       {"--memory-limit", "SIZE", "The most device memory to hold, as 256MB",
        [this](const std::string& text) { library.memory_limit = parse_bytes(text); }},
       switch_option("--exact", "Give the same bits under every plan", library.exact),
       switch_option("--checked", "Interpret on the host, slowly, as a reference", library.checked),
       switch_option("--json", "Print each result as a line of JSON", json)});
  return own;
}

std::vector<Option> RunSettings::with_stepping(std::vector<Option> own) {
  own.insert(
      own.end(),
      {path_option("--checkpoint", "FILE", "Keep the state here, and resume from it if it exists",
                   checkpoint),
       {"--checkpoint-every", "N",
        fmt::format("The steps between two checkpoints (default {})", kCheckpointEvery),
        [this](const std::string& text) { checkpoint_every = parse_integer(text, 1, 1 << 30); }},
       {"--split", "COUNTS", "Under mpirun, the blocks along each axis, as 2x4 (default slabs)",
        [this](const std::string& text) { split = parse_split(text); }}});
  return with_shared(std::move(own));
}

Outputs RunSettings::outputs() const {
  std::vector<std::string> read = inputs;
  read.insert(read.end(), other_inputs.begin(), other_inputs.end());
  read.insert(read.end(), {plan, import_plan, bundle});
  Outputs result(read);
  if (!save_plan.empty()) result.claim(save_plan);
  if (!save_bundle.empty()) result.claim(save_bundle);
  if (!trace.empty()) result.claim(trace);
  if (!checkpoint.empty()) result.claim(checkpoint);
  if (checkpoint_every && checkpoint.empty())
    throw UsageError("--checkpoint-every needs --checkpoint");
  return result;
}

void RunSettings::check_single_output(const std::vector<std::string>& extensions) const {
  Outputs files = outputs();
  if (output.empty()) return;
  require_extension(output, extensions);
  files.claim(output);
}

Runner::Runner(const RunSettings& settings)
    : settings_(with_library_options(settings)), device_(open_device(settings)) {
  if (settings.device == "auto" && leads())
    tell(fmt::format("using {} ({})", device_.name(), device_.model()));
}

hr::Program Runner::compile(const hr::Pipeline& pipeline) const {
  return hr::compile(pipeline, device_, settings_.library);
}

void Runner::run(const hr::Program& program, const hr::Bindings& inputs,
                 const hr::Bindings& outputs) {
  hr::Shapes shapes;
  for (const hr::Binding& input : inputs) shapes[input.name] = input.view.shape();
  describe_and_time(program, inputs, outputs, shapes, [&] { program.run(inputs, outputs); });
}

void Runner::run_blocks(const hr::Program& program, const io::Extents& whole,
                        const hr::Bindings& inputs, const hr::Bindings& outputs,
                        const hr::Arguments& arguments) {
  hr::Shapes shapes;
  for (const hr::Binding& input : inputs) shapes[input.name] = hr::Shape(std::span(whole));
  if (team() != nullptr && !distributed_) distributed_ = team()->distribute(program);
  describe_and_time(program, inputs, outputs, shapes, [&] {
    distributed_ ? distributed_(whole, inputs, outputs, arguments)
                 : program.run(inputs, outputs, arguments);
  });
}

// Rounds end at multiples of the period, so a job that is resumed takes the same ones.
void Runner::advance(const hr::Program& program, const io::Extents& whole, hr::Bindings inputs,
                     const hr::Binding& result, std::int64_t steps, const std::string& job) {
  if (settings_.checkpoint.empty()) return run_blocks(program, whole, inputs, {result});
  const Ranks::Checkpoint file =
      join_ranks().checkpoint(settings_.checkpoint, job, whole, inputs, result);
  resumed_ = file.restore();
  if (resumed_ > steps) {
    throw hr::Error(fmt::format("{}: the checkpoint is at step {}, past the {} asked for",
                                settings_.checkpoint, *resumed_, steps));
  }
  if (resumed_) inputs[0].view = result.view;
  const std::int64_t every = settings_.checkpoint_every.value_or(kCheckpointEvery);
  std::int64_t step = resumed_.value_or(0);
  do {
    const std::int64_t count = std::min(every - step % every, steps - step);
    run_blocks(program, whole, inputs, {result}, {{"steps", count}});
    inputs[0].view = result.view;
    if (count > 0) file.save(step += count);
  } while (step < steps);
}

void Runner::describe_and_time(const hr::Program& program, const hr::Bindings& inputs,
                               const hr::Bindings& outputs, const hr::Shapes& shapes,
                               const std::function<void()>& work) {
  described_ |= !leads();
  if (!described_) choose_plan(program, inputs, outputs, shapes);
  if (settings_.explain && !described_) {
    const std::string explanation = program.explain(shapes) + '\n';
    settings_.json ? fmt::print(stderr, "{}", explanation) : print_text(explanation);
  }

  timed(work);
  if (!std::exchange(described_, true)) save(program, shapes);
}

bool Runner::needs_first_run() const {
  return settings_.tune_seconds || settings_.explain || !settings_.import_plan.empty() ||
         !settings_.save_plan.empty() || !settings_.save_bundle.empty();
}

void Runner::timed(const std::function<void()>& work) {
  const double before = seconds_;  // `work` may hold runs
  const auto start = std::chrono::steady_clock::now();
  work();
  seconds_ =
      before + std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void Runner::choose_plan(const hr::Program& program, const hr::Bindings& inputs,
                         const hr::Bindings& outputs, const hr::Shapes& shapes) {
  if (settings_.tune_seconds)
    tuning_ = tune_aloud(program, inputs, outputs, *settings_.tune_seconds);
  if (settings_.import_plan.empty()) return;
  const hr::Plan plan = read_plan(settings_.import_plan);
  io::naming(settings_.import_plan, [&] { hr::import_plan(program, plan, shapes); });
}

void Runner::save(const hr::Program& program, const hr::Shapes& shapes) const {
  const auto write = [](const std::string& path, const std::string& bytes) {
    io::write_file(path, [&](io::Sink& sink) { sink.write(bytes); });
  };
  if (!settings_.save_plan.empty())
    write(settings_.save_plan, program.plan(shapes).to_json() + '\n');
  if (!settings_.save_bundle.empty())
    write(settings_.save_bundle, hr::export_bundle(program, shapes));
}

void Runner::finish(Report report) {
  if (!leads()) return;
  if (resumed_) report.push_back({"resumed_at", *resumed_});
  if (team() != nullptr) report.push_back({"ranks", std::int64_t{team()->size()}});
  save_trace();
  print_job(std::move(report), Style::table);
}

void Runner::save_trace() const {
  if (const auto& trace = settings_.library.trace)
    io::write_file(settings_.trace, [&](io::Sink& sink) { sink.write(trace->to_json()); });
}

void Runner::print_job(Report report, Style for_people) {
  const hr::Statistics before = std::exchange(reported_, hr::statistics());
  if (const auto tuning = std::exchange(tuning_, std::nullopt)) {
    report.push_back({"plans_timed", tuning->plans_timed});
    report.push_back(
        {"tuned_speedup", std::round(1e3 * tuning->default_seconds / tuning->tuned_seconds) / 1e3});
    report.push_back({"tuning_faults", std::ssize(tuning->faults)});
  }
  if (reported_.plans_from_store > before.plans_from_store) report.push_back({"plan", "tuned"});
  report.push_back({"device", device_.name()});
  report.push_back({"seconds", std::round(std::exchange(seconds_, 0) * 1e6) / 1e6});
  report.push_back({"kernels_compiled", reported_.kernels_compiled - before.kernels_compiled});
  report.push_back(
      {"kernels_from_cache", reported_.kernels_from_cache - before.kernels_from_cache});
  print(report, settings_.json ? Style::json : for_people);
}

}  // namespace cli
