#include "laplacian/laplacian.hpp"

#include "cpu_row.hpp"
#include "gpu_row.hpp"

namespace bench {
namespace {

auto laplacian_workload(int rows, int columns) {
  const std::string width = std::to_string(columns);
  return [=](const hr::Device& device) {
    constexpr int kChannels = 3;
    const auto sample = [](float u) { return 65536 * u; };
    Workload workload{.pipeline = laplacian::pipeline<std::uint16_t>(kChannels),
                      .halide = {.name = "laplacian_" + width},
                      .inputs = {},
                      .outputs = {},
                      .tolerance = 2};
    for (int c = 0; c < kChannels; ++c) {
      workload.inputs.push_back(
          random_array<std::uint16_t>(device, laplacian::input_name(c), {rows, columns}, sample));
      workload.outputs.push_back(
          empty_array<std::uint16_t>(device, laplacian::output_name(c), {rows, columns}));
    }
    return workload;
  };
}

}  // namespace

std::vector<Row> laplacian_rows() {
  const auto large = laplacian_workload(2160, 3840);
  return {gpu_row("gpu/laplacian-960", laplacian_workload(512, 960)),
          gpu_row("gpu/laplacian-3840", large), cpu_row("cpu/laplacian-3840", large)};
}

}  // namespace bench
