// One Program, compiled for both processors, against the faster of them alone.
#include <stdexcept>

#include <fmt/core.h>
#include <tbb/parallel_for.h>
#include <headrace/hybrid_pipeline.hpp>

#include "streams/stages.hpp"
#include "turns.hpp"

namespace bench {
namespace {

constexpr std::int64_t kScrambled = std::int64_t{1} << 28;
constexpr std::int64_t kCheckedStride = 16411;
/// Staged runs scatter by a tenth or more, and the row has to tell a twentieth.
constexpr int kTurns = 25;

const std::vector<std::uint32_t>& random_words() {
  static const std::vector<std::uint32_t> words = [] {
    std::vector<std::uint32_t> all(kScrambled);
    tbb::parallel_for(std::int64_t{0}, kScrambled,
                      [&](std::int64_t i) { all[i] = Scramble{2}.of(i + 1); });
    return all;
  }();
  return words;
}

Measurement measure_sharing(int rounds) {
  const hr::Device device = hr::Device::cuda();
  const std::vector<std::uint32_t>& words = random_words();
  hr::Pipeline p;
  p.output("y", p.stage(Scramble{rounds}, hr::at(p.input<std::uint32_t, 1>("x"))));
  const hr::Step on_cpu = hr::program_step("scramble", hr::compile(p, hr::Device::cpu()));
  const hr::Step on_gpu = hr::program_step("scramble", hr::compile(p, device));

  std::int64_t checked = 0;
  const auto check = [&](const hr::Token& token) {
    const auto y = token.span<const std::uint32_t>("y");
    for (std::int64_t i = 0; i < std::ssize(y); i += kCheckedStride) {
      if (y[i] != Scramble{rounds}.of(words[checked + i]))
        throw std::runtime_error("a word differs");
    }
    checked += std::ssize(y);
  };
  hr::HybridReport report;
  const auto entrant = [&](const char* name, Role role, const hr::Step& step) {
    const hr::Steps steps{hr::partition({{"x", hr::view(words, {kScrambled})}}), step,
                          hr::sink("check", {hr::reads("y")}, check)};
    return Entrant{
        {name, role},
        [&report, steps, line = hr::HybridPipeline(device)] { report = line.run(steps); },
        [&] {
          if (std::exchange(checked, 0) != kScrambled)
            throw std::runtime_error("words are missing");
        }};
  };
  // With no body on a GPU, a shared step is its first one, called in parallel.
  std::vector<Timing> timings = time_in_turn(
      {entrant("CPU alone", Role::baseline, on_cpu),
       entrant("CPU alone, in parallel", Role::baseline, hr::shared_step(on_cpu, on_cpu)),
       entrant("GPU alone", Role::baseline, on_gpu),
       entrant("shared", Role::default_plan, hr::shared_step(on_cpu, on_gpu))},
      kTurns);
  timings.back().figures = {{"tokens_on_host", report.shared_on_host},
                            {"tokens_on_device", report.shared_on_device}};
  return {device.model(), timings};
}

}  // namespace

std::vector<Row> sharing_rows() {
  std::vector<Row> rows;
  for (const int rounds : {1, 3, 8}) {
    rows.push_back({fmt::format("shared/scramble-{}", rounds),
                    [rounds](const Settings&) { return measure_sharing(rounds); }});
  }
  return rows;
}

}  // namespace bench
