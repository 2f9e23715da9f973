// Pipelines that the planner was not developed on. The baseline is a copy of as many bytes.
#include "../examples/acoustic/pipeline.hpp"
#include "../examples/harris/pipeline.hpp"
#include "../examples/unsharp/pipeline.hpp"
#include "our_plans.hpp"
#include "timing.hpp"

namespace bench {
namespace {

/// Each step reads every input once, and writes every output once.
double memory_floor_ms(const Workload& workload, const hr::Device& device) {
  std::size_t bytes = 0;
  for (const auto* arrays : {&workload.inputs, &workload.outputs}) {
    for (const Array& array : *arrays) bytes += array.memory->size();
  }
  hr::Buffer<std::byte> halves(device, bytes);
  const std::size_t half = bytes / 512 * 256;
  const auto copy = [&] {
    for (std::int64_t step = 0; step < (workload.steps ? workload.steps->timed : 1); ++step)
      gpu::copy(halves.data(), halves.data() + half, half);
  };
  median_ms(copy, kWarmUp);
  return median_ms(copy, kTimed);
}

Row example_row(const std::string& name, const std::function<Workload(const hr::Device&)>& set_up) {
  const auto measure = [=](const Settings& settings) {
    const hr::Device device = hr::Device::cuda();
    const Workload workload = set_up(device);
    Measurement measurement{device.model(),
                            {{"memory floor", Role::baseline, memory_floor_ms(workload, device)}}};
    Referee referee(workload, settings);
    for (auto& [timing, program] : compile_plans(name, workload, device, settings)) {
      if (program) timing.ms = referee.time(timing.name, headrace_contender(*program, workload));
      measurement.timings.push_back(timing);
    }
    return measurement;
  };
  return {name, measure};
}

float as_drawn(float u) { return u; }

Workload harris_workload(const hr::Device& device) {
  const hr::Shape image{6144, 8192};
  return {.pipeline = harris::pipeline(),
          .halide = {},
          .inputs = {random_array<float>(device, "image", image, as_drawn)},
          .outputs = {empty_array<float>(device, "response", image)},
          .tolerance = 1e-6};
}

Workload acoustic_workload(const hr::Device& device) {
  constexpr std::int64_t kSteps = 24;
  const hr::Shape grid{256, 320, 384};
  const auto courant = [](float u) { return 0.05F + 0.1F * u; };
  return {.pipeline = acoustic::pipeline(kSteps),
          .halide = {},
          .inputs = {random_array<float>(device, "now", grid, as_drawn),
                     random_array<float>(device, "before", grid, as_drawn),
                     random_array<float>(device, "courant", grid, courant)},
          .outputs = {empty_array<float>(device, "result", grid)},
          .steps = Steps{.timed = kSteps},
          .tolerance = 1e-4};
}

Workload unsharp_workload(const hr::Device& device) {
  const hr::Shape frames{10, 2160, 3840, 3};
  const auto as_pixels = [](Array array) {
    array.view = hr::view(reinterpret_cast<unsharp::Rgb*>(array.memory->data()),
                          {array.shape[0], array.shape[1], array.shape[2]});
    return array;
  };
  const auto sample = [](float u) { return 256 * u; };
  return {.pipeline = unsharp::pipeline(),
          .halide = {},
          .inputs = {as_pixels(random_array<std::uint8_t>(device, "image", frames, sample))},
          .outputs = {as_pixels(empty_array<std::uint8_t>(device, "sharp", frames))}};
}

}  // namespace

std::vector<Row> example_rows() {
  return {example_row("example/harris", harris_workload),
          example_row("example/acoustic", acoustic_workload),
          example_row("example/unsharp", unsharp_workload)};
}

}  // namespace bench
