#include "box/box.hpp"

#include "cpu_row.hpp"
#include "gpu_row.hpp"

namespace bench {
namespace {

template <class Pixel>
auto box_workload(const std::string& type, float range, double tolerance) {
  return [=](const hr::Device& device) {
    const hr::Shape frames{10, 2160, 3840};
    const auto pixel = [=](float u) { return range * u; };
    return Workload{.pipeline = box::pipeline<Pixel>({4, 16}),
                    .halide = {.name = "box_" + type},
                    .inputs = {random_array<Pixel>(device, "image", frames, pixel)},
                    .outputs = {empty_array<Pixel>(device, "result", frames)},
                    .tolerance = tolerance};
  };
}

}  // namespace

std::vector<Row> box_rows() {
  // Means of bytes over these windows need 20 bits, so a float holds them exactly in any order.
  const auto bytes = box_workload<std::uint8_t>("u8", /*range=*/256, /*tolerance=*/0);
  const auto floats = box_workload<float>("f32", /*range=*/255, /*tolerance=*/0.001);
  return {gpu_row("gpu/box-u8", bytes), gpu_row("gpu/box-f32", floats),
          cpu_row("cpu/box-f32", floats)};
}

}  // namespace bench
