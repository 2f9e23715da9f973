#include "pyramid/pyramid.hpp"

#include <array>

#include "gpu_row.hpp"

namespace bench {

std::vector<Row> pyramid_rows() {
  return {gpu_row("gpu/pyramid", [](const hr::Device& device) {
    constexpr int kLevels = 7;
    const auto sample = [](float u) { return 256 * u; };
    Array image = random_array<std::uint8_t>(device, "image", {10, 2160, 3840, 3}, sample);
    image.view = hr::view(reinterpret_cast<std::array<std::uint8_t, 3>*>(image.memory->data()),
                          {10, 2160, 3840});
    Workload workload{.pipeline = pyramid::pipeline<std::uint8_t>(pyramid::Input::rgb, kLevels),
                      .halide = {.name = "pyramid"},
                      .inputs = {image},
                      .outputs = {}};
    for (int i = 0; i < kLevels; ++i) {
      workload.outputs.push_back(
          empty_array<std::uint8_t>(device, pyramid::level_name(i), {10, 2160 >> i, 3840 >> i}));
    }
    return workload;
  })};
}

}  // namespace bench
