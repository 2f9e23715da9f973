// The host/ and pinned/ rows: workloads that begin and end in host memory.
#include <algorithm>
#include <span>

#include "gpu.hpp"
#include "halide_peer.hpp"
#include "our_plans.hpp"
#include "timing.hpp"

namespace bench {
namespace {

constexpr const char* kSequential = "sequential offload";

std::span<std::byte> bytes_of(const Array& array) {
  return {array.memory->data(), array.memory->size()};
}

void move_to_pinned_memory(Workload& workload, const hr::Device& device) {
  for (auto* arrays : {&workload.inputs, &workload.outputs}) {
    for (Array& array : *arrays) {
      auto copy =
          std::make_shared<hr::Buffer<std::byte>>(device, array.memory->size(), hr::Memory::pinned);
      copy->copy_from(bytes_of(array));
      hr::detail::ViewData view = internals(array.view);
      view.data = copy->data();
      array.view = hr::View(view);
      array.memory = std::move(copy);
    }
  }
}

void upload(const Workload& on_gpu, const Workload& on_host) {
  for (std::size_t i = 0; i < on_host.inputs.size(); ++i) {
    const std::span from = bytes_of(on_host.inputs[i]);
    gpu::upload(on_gpu.inputs[i].memory->data(), from.data(), from.size());
  }
}

void download(const Workload& on_host, const Workload& on_gpu) {
  for (std::size_t i = 0; i < on_host.outputs.size(); ++i) {
    const std::span to = bytes_of(on_host.outputs[i]);
    gpu::download(to.data(), on_gpu.outputs[i].memory->data(), to.size());
  }
}

/// The same program between plain calls to the driver.
Contender in_sequence(const hr::Program& program, const Workload& on_host, const Workload& on_gpu) {
  return [&](std::optional<std::int64_t> steps) {
    return [&, compute = headrace_contender(program, on_gpu)(steps)] {
      upload(on_gpu, on_host);
      gpu::drain();
      compute();
      download(on_host, on_gpu);
      gpu::drain();
    };
  };
}

Measurement measure(const std::string& name, const Row& source, bool pinned,
                    const Settings& settings) {
  const hr::Device device = hr::Device::cuda();
  Workload on_host = source.set_up(hr::Device::cpu());
  if (pinned) move_to_pinned_memory(on_host, device);
  const Workload on_gpu = source.set_up(device);
  on_host.uses_gpu = false;  // every contender has finished when it returns

  Referee referee(on_host, settings);
  std::vector<Timing> timings;
  const auto attempt = [&](Timing timing, const std::function<Contender()>& enter) {
    timings.push_back(referee.attempt(std::move(timing), enter));
  };
  if (pinned && !settings.ours_only) {
    const auto both_ways = [&] {
      upload(on_gpu, on_host);
      download(on_host, on_gpu);
    };
    median_ms(both_ways, kWarmUp);
    timings.push_back({"copies alone", Role::baseline, median_ms(both_ways, kTimed)});
  } else if (!settings.ours_only) {
    for (const std::filesystem::path& module : halide_modules())
      attempt({module.stem(), Role::baseline}, [&] { return halide_from_host(module, on_host); });
  }
  const std::vector<CompiledPlan> plans = compile_plans(name, on_gpu, device, settings);
  if (!settings.ours_only && plans.front().program) {
    attempt({kSequential, Role::comparison},
            [&] { return in_sequence(*plans.front().program, on_host, on_gpu); });
  }
  for (const CompiledPlan& plan : plans)
    attempt(plan.timing, [&] { return headrace_contender(*plan.program, on_host); });
  return {device.model(), timings};
}

}  // namespace

std::vector<Row> host_rows(const std::vector<Row>& rows) {
  std::vector<Row> made;
  const auto add = [&](const std::string& workload, bool pinned) {
    const std::string name = (pinned ? "pinned/" : "host/") + workload;
    const Row source = *std::ranges::find(rows, "gpu/" + workload, &Row::name);
    made.push_back(
        {name, [=](const Settings& settings) { return measure(name, source, pinned, settings); }});
  };
  for (const char* workload : {"box-f32", "pyramid", "laplacian-3840", "hotspot-8192"})
    add(workload, /*pinned=*/false);
  add("box-f32", /*pinned=*/true);
  return made;
}

}  // namespace bench
