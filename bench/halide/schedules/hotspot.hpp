#pragma once

#include <optional>
#include <vector>

#include "common.hpp"

namespace bench::schedules {

/// Several steps a call.
class Hotspot : Schedule {
 public:
  struct Parameters {
    int side;
    int steps_per_call;
    Tiling tiling;
    bool share_power;
  };

  /// Each step in shared memory.
  Scheduled tiled(const Parameters& p) const {
    const std::vector<int> extents{p.side, p.side};
    const ImageParam temp = input(Halide::Float(32), "temp", extents);
    const ImageParam power = input(Halide::Float(32), "power", extents);

    // The stencil is symmetric, so mirroring the inputs once equals clamping at every step.
    const auto mirror = [&](const Expr& i) {
      return clamp(min(max(i, -1 - i), 2 * p.side - 1 - i), 0, p.side - 1);
    };
    Func watts("watts");
    watts(x, y) = power(mirror(x), mirror(y));
    std::vector<Func> after(p.steps_per_call + 1);
    after[0](x, y) = temp(mirror(x), mirror(y));
    for (int k = 1; k <= p.steps_per_call; ++k) after[k](x, y) = step(after[k - 1], watts);

    const Func result = after.back();
    output(result, extents);
    as_kernel(result, p.tiling);
    for (int k = 1; k < p.steps_per_call; ++k) {
      in_shared_memory(after[k], result, p.tiling.thread);
      in_registers(after[k].in(after[k + 1]), after[k + 1]);
    }
    if (p.share_power) in_shared_memory(watts, result, p.tiling.thread);
    return {result, {temp, power}};
  }

  /// Each step in a window that slides down a strip. Without strips, it is left unscheduled.
  Scheduled on_cpu(int side, int steps_per_call, const std::optional<Strips>& strips) const {
    const std::vector<int> extents{side, side};
    const ImageParam temp = input(Halide::Float(32), "temp", extents);
    const ImageParam power = input(Halide::Float(32), "power", extents);
    Func watts = Halide::BoundaryConditions::mirror_image(power);
    std::vector<Func> after(steps_per_call + 1);
    Func staged_watts("staged_watts");
    staged_watts(x, y) = watts(x, y);
    after[0](x, y) = Halide::BoundaryConditions::mirror_image(temp)(x, y);
    for (int k = 1; k <= steps_per_call; ++k) after[k](x, y) = step(after[k - 1], staged_watts);

    const Func& result = after.back();
    output(result, extents);
    if (strips) {
      as_tasks(result, *strips);
      as_sliding_window(staged_watts, result, *strips, 2 * steps_per_call);
      for (int k = 0; k < steps_per_call; ++k) as_sliding_window(after[k], result, *strips, 3);
    }
    return {result, {temp, power}};
  }

 private:
  Expr step(const Func& t, const Func& watts) const {
    const Expr here = t(x, y);
    return here + 0.5f * (watts(x, y) + (t(x, y - 1) + t(x, y + 1) - 2.f * here) * 0.1f +
                          (t(x + 1, y) + t(x - 1, y) - 2.f * here) * 0.1f + (80.f - here) * 0.01f);
  }
};

}  // namespace bench::schedules
