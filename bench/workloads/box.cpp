#include "box/box.hpp"

#include "gpu_row.hpp"

namespace bench {
namespace {

template <class Pixel>
Row box_row(const std::string& type, float range, double tolerance) {
  return gpu_row("gpu/box-" + type, [=](const hr::Device& device) {
    const hr::Shape frames{10, 2160, 3840};
    const auto pixel = [=](float u) { return range * u; };
    return Workload{.pipeline = box::pipeline<Pixel>({4, 16}),
                    .halide = {.name = "box_" + type},
                    .inputs = {random_array<Pixel>(device, "image", frames, pixel)},
                    .outputs = {empty_array<Pixel>(device, "result", frames)},
                    .tolerance = tolerance};
  });
}

}  // namespace

std::vector<Row> box_rows() {
  // Means of bytes over these windows need 20 bits, so a float holds them exactly in any order.
  return {box_row<std::uint8_t>("u8", /*range=*/256, /*tolerance=*/0),
          box_row<float>("f32", /*range=*/255, /*tolerance=*/0.001)};
}

}  // namespace bench
