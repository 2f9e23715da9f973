#include "gpu_row.hpp"

#include <utility>

#include "halide_peer.hpp"
#include "our_plans.hpp"
#include "referee.hpp"

namespace bench {
namespace {

std::vector<Timing> time_contenders(const std::string& row, const Workload& workload,
                                    const hr::Device& device, const Settings& settings) {
  Referee referee(workload, settings);
  std::vector<Timing> timings;
  const auto attempt = [&](Timing timing, const std::function<Contender()>& enter) {
    timings.push_back(referee.attempt(std::move(timing), enter));
  };
  const auto attempt_halide = [&](const std::filesystem::path& module) {
    attempt({module.stem(), Role::baseline},
            [&] { return halide_in_graph(module, workload, device); });
  };

  // The release that the schedules were written for sets the expected result. Later ones come
  // last, because a fault on the GPU ends all work on it.
  std::vector<std::filesystem::path> modules;
  if (!settings.ours_only) modules = halide_modules();
  if (!modules.empty()) attempt_halide(modules.front());
  for (CompiledPlan& plan : compile_plans(row, workload, device, settings)) {
    attempt(plan.timing, [&] { return headrace_contender(*plan.program, workload); });
    plan.program.reset();  // frees its device memory
  }
  for (std::size_t i = 1; i < modules.size(); ++i) attempt_halide(modules[i]);
  return timings;
}

}  // namespace

Row gpu_row(const std::string& name, const std::function<Workload(const hr::Device&)>& set_up) {
  return {
      name,
      [=](const Settings& settings) {
        const hr::Device device = hr::Device::cuda();
        return Measurement{device.model(), time_contenders(name, set_up(device), device, settings)};
      },
      set_up};
}

}  // namespace bench
