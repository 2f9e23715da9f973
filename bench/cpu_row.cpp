#include "cpu_row.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <ranges>

#include <fmt/core.h>

#include "halide_cpu_peer.hpp"
#include "our_plans.hpp"
#include "referee.hpp"
#include "timing.hpp"

namespace bench {
namespace {

/// Of the baseline's schedules, this many are timed in full: the fastest at a first look.
constexpr std::size_t kFinalists = 2;
/// A call that takes this long is not repeated.
constexpr double kHopelessMs = 500;

/// The fastest of three runs, since the first faults pages in. A loop makes one call, and is
/// scaled.
double first_look_ms(const CpuPeer& peer, const Workload& workload) {
  const Contender contender = peer.enter();
  const auto work = contender(workload.steps ? std::optional(peer.steps_per_call) : std::nullopt);
  const auto once = [&] { return median_ms(work, {.runs = 1, .total_ms = 0}, [] {}); };
  const double calls =
      workload.steps ? static_cast<double>(workload.steps->timed) / peer.steps_per_call : 1;
  const double first = once();
  const double ms = calls * (first > kHopelessMs ? first : std::min({first, once(), once()}));
  fmt::print(stderr, "first look at {}: {:.1f} ms\n", peer.name, ms);
  return ms;
}

std::vector<Timing> time_cpu_peers(const Workload& workload, const hr::Device& device,
                                   Referee& referee) {
  std::multimap<double, CpuPeer> ranking;
  std::vector<Timing> timings;
  for (const CpuPeer& peer : halide_cpu_peers(workload, device)) {
    try {
      ranking.emplace(first_look_ms(peer, workload), peer);
    } catch (const std::exception& error) {
      timings.push_back({.name = peer.name, .role = Role::baseline, .error = error.what()});
    }
  }
  for (const auto& [ms, peer] : ranking | std::views::take(kFinalists))
    timings.push_back(referee.attempt({peer.name, Role::baseline}, peer.enter));
  return timings;
}

}  // namespace

Row cpu_row(const std::string& name, const std::function<Workload(const hr::Device&)>& set_up) {
  return {name, [=](const Settings& settings) {
            const hr::Device device = hr::Device::cpu();
            Workload workload = set_up(device);
            workload.uses_gpu = false;
            Referee referee(workload, settings);
            Measurement measurement{device.model(), {}};
            if (!settings.ours_only)
              measurement.timings = time_cpu_peers(workload, device, referee);
            for (CompiledPlan& plan : compile_plans(name, workload, device, settings)) {
              measurement.timings.push_back(referee.attempt(
                  plan.timing, [&] { return headrace_contender(*plan.program, workload); }));
              plan.program.reset();  // frees its temporaries
            }
            return measurement;
          }};
}

}  // namespace bench
