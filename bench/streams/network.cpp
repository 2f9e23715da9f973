// Frames go from the CPU to the GPU and back, with the link as the slowest lane.
#include <stdexcept>

#include <tbb/parallel_for.h>
#include <headrace/process_network.hpp>

#include "streams/stages.hpp"
#include "turns.hpp"

namespace bench {
namespace {

constexpr int kFrames = 100;
constexpr int kSlots = 4;
constexpr std::int64_t kFloats = std::int64_t{1} << 24;
/// In the timed runs the CPU's nodes touch one float in so many; the others are an earlier frame's.
constexpr std::int64_t kLightStride = 1 << 14;

float sample(std::int64_t frame, std::int64_t place) {
  return static_cast<float>(Scramble{2}.of(frame * kFloats + place + 1) >> 12U);
}

hr::Steps three_nodes(const hr::Program& program, int frames, std::int64_t stride,
                      bool is_cleared) {
  const auto for_each_place = [stride](const auto& visit) {
    using Range = tbb::blocked_range<std::int64_t>;
    tbb::parallel_for(Range(0, kFloats / stride, kLightStride), [&](const Range& range) {
      for (std::int64_t index = range.begin(); index < range.end(); ++index) visit(index * stride);
    });
  };
  const auto fill = [=](const hr::Token& token) {
    auto* x = token.data<float>("x");
    for_each_place([&](std::int64_t place) { x[place] = sample(token.index(), place); });
    return token.index() < frames;
  };
  const auto check = [=](const hr::Token& token) {
    const auto* y = token.data<const float>("y");
    for_each_place([&](std::int64_t place) {
      if (y[place] != Affine::of(sample(token.index(), place)))
        throw std::runtime_error("a frame differs");
    });
  };
  const hr::Use frame = hr::writes<float>("x", {kFloats});
  return {hr::source("fill", {is_cleared ? frame : frame.uncleared()}, fill),
          hr::program_step("affine", program), hr::sink("check", {hr::reads("y")}, check)};
}

Measurement measure_three_nodes(const Settings& /*settings*/) {
  const hr::Device device = hr::Device::cuda();
  hr::Pipeline p;
  p.output("y", p.stage(Affine{}, hr::at(p.input<float, 1>("x"))));
  const hr::Program program = hr::compile(p, device);
  const hr::ProcessNetwork network(device);
  const auto run = [&](int frames, std::int64_t stride, bool is_cleared = false) {
    const hr::Steps steps = three_nodes(program, frames, stride, is_cleared);
    if (network.run(steps, {.slots = kSlots}).tokens != 2 * frames)
      throw std::runtime_error("frames are missing");
  };
  run(2 * kSlots, 1);

  hr::Buffer<float> host(device, 2 * kSlots * kFloats, hr::Memory::pinned);
  hr::Buffer<float> card(device, host.size());
  tbb::parallel_for(std::size_t{0}, host.size(),
                    [&](std::size_t i) { host.data()[i] = sample(0, i); });
  card.copy_from({host.data(), host.size()});
  const auto copies = [&] {
    for (int frame = 0; frame < kFrames; ++frame) {
      const std::int64_t up = frame % kSlots * kFloats;
      const std::int64_t down = up + kSlots * kFloats;
      gpu::upload(card.data() + up, host.data() + up, kFloats * sizeof(float));
      gpu::download(host.data() + down, card.data() + down, kFloats * sizeof(float));
    }
  };
  return {device.model(),
          time_in_turn(
              {{{"the copies alone", Role::baseline}, copies},
               {{"network", Role::default_plan}, [&] { run(kFrames, kLightStride); }},
               {{"cleared frames", Role::comparison}, [&] { run(kFrames, kLightStride, true); }}},
              5)};
}

}  // namespace

std::vector<Row> network_rows() { return {{"network/three-nodes", measure_three_nodes}}; }

}  // namespace bench
