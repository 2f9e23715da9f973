#include "runner.hpp"

#include <chrono>
#include <utility>

#include <fmt/core.h>

#include "io/file.hpp"

namespace cli {

namespace hr = headrace;

namespace {

constexpr std::size_t kMaxPlanBytes = 16 << 20;

void check_device_name(const std::string& name) {
  constexpr std::string_view kNumbered = "cuda:";
  if (name.starts_with(kNumbered)) {
    parse_integer(name.substr(kNumbered.size()), 0, 1023);
  } else if (name != "auto" && name != "cpu" && name != "cuda") {
    throw UsageError(fmt::format("'{}' is not auto, cpu, cuda or cuda:N", name));
  }
}

RunSettings with_plan_read(RunSettings settings) {
  if (settings.plan.empty()) return settings;
  settings.library.plan = io::read_file(settings.plan, [](io::Source& source) {
    return hr::Plan::from_json(source.read_rest(kMaxPlanBytes));
  });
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
       path_option("--plan", "FILE", "Use this plan instead of the default one", plan),
       path_option("--save-plan", "FILE", "Write the plan that was used, as JSON", save_plan),
       switch_option("--explain", "Print the groups, tiles, traffic and generated source", explain),
       {"--memory-limit", "SIZE", "The most device memory to hold, as 256MB",
        [this](const std::string& text) { library.memory_limit = parse_bytes(text); }},
       switch_option("--exact", "Give the same bits under every plan", library.exact),
       switch_option("--checked", "Interpret on the host, slowly, and check every read",
                     library.checked),
       switch_option("--json", "Print each result as a line of JSON", json)});
  return own;
}

Outputs RunSettings::outputs() const {
  std::vector<std::string> read = inputs;
  read.insert(read.end(), other_inputs.begin(), other_inputs.end());
  read.push_back(plan);
  Outputs result(read);
  if (!save_plan.empty()) result.claim(save_plan);
  return result;
}

void RunSettings::check_single_output(const std::vector<std::string>& extensions) const {
  Outputs files = outputs();
  if (output.empty()) return;
  require_extension(output, extensions);
  files.claim(output);
}

Runner::Runner(const RunSettings& settings)
    : settings_(with_plan_read(settings)), device_(hr::Device::parse(settings.device)) {
  if (settings.device == "auto")
    tell(fmt::format("using {} ({})", device_.name(), device_.model()));
}

hr::Program Runner::compile(const hr::Pipeline& pipeline) const {
  return hr::compile(pipeline, device_, settings_.library);
}

void Runner::run(const hr::Program& program, const hr::Bindings& inputs,
                 const hr::Bindings& outputs) {
  hr::Shapes shapes;
  for (const hr::Binding& input : inputs) shapes[input.name] = input.view.shape();
  if (settings_.explain && !described_) {
    const std::string explanation = program.explain(shapes) + '\n';
    settings_.json ? fmt::print(stderr, "{}", explanation) : print_text(explanation);
  }

  const auto start = std::chrono::steady_clock::now();
  program.run(inputs, outputs);
  seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  if (!std::exchange(described_, true) && !settings_.save_plan.empty()) {
    const std::string plan = program.plan(shapes).to_json() + '\n';
    io::write_file(settings_.save_plan, [&](io::Sink& sink) { sink.write(plan); });
  }
}

void Runner::finish(Report report, Style for_people) {
  const hr::Statistics before = std::exchange(reported_, hr::statistics());
  report.push_back({"device", device_.name()});
  report.push_back({"seconds", std::round(std::exchange(seconds_, 0) * 1e6) / 1e6});
  report.push_back({"kernels_compiled", reported_.kernels_compiled - before.kernels_compiled});
  report.push_back(
      {"kernels_from_cache", reported_.kernels_from_cache - before.kernels_from_cache});
  print(report, settings_.json ? Style::json : for_people);
}

}  // namespace cli
