#include "cell/cell.hpp"

#include "gpu_row.hpp"

namespace bench {
namespace {

Row cell_row(int planes, std::int64_t steps) {
  const std::string size = std::to_string(planes);
  return gpu_row("gpu/cell-" + size, [=](const hr::Device& device) {
    const hr::Shape volume{planes, 512, 512};
    const auto alive = [](float u) { return u < 0.2F; };
    return Workload{.pipeline = cell::pipeline(cell::parse_rule("4555"), steps),
                    .halide = {.name = "cell_" + size, .max_registers = 255},
                    .inputs = {random_array<std::uint8_t>(device, "cells", volume, alive)},
                    .outputs = {empty_array<std::uint8_t>(device, "result", volume)},
                    .steps = Steps{.timed = steps, .early = 4}};  // most random life dies out
  });
}

}  // namespace

std::vector<Row> cell_rows() { return {cell_row(16, /*steps=*/100), cell_row(512, /*steps=*/20)}; }

}  // namespace bench
