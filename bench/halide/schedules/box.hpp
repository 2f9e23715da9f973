#pragma once

#include <optional>
#include <vector>

#include "common.hpp"

namespace bench::schedules {

/// A 4 x 4 and then a 16 x 16 box over ten 3840 x 2160 frames.
class Box : Schedule {
 public:
  /// All four passes in one kernel; a clamped coordinate is computed once for each stored value.
  Scheduled fused(Halide::Type pixel, const Tiling& tiling) const {
    const std::vector<int> extents{kWidth, kHeight, kFrames};
    const ImageParam frames = input(pixel, "frames", extents);
    const Expr inside_x = clamp(x, 0, kWidth - 1);
    const Expr inside_y = clamp(y, 0, kHeight - 1);
    Func source("source");
    Func across4("across4");
    Func down4("down4");
    Func across16("across16");
    Func clamped("clamped");
    Func result("result");
    source(x, y, z) = Halide::cast<float>(frames(inside_x, inside_y, z));
    across4(x, y, z) = mean(4, [&](int i) { return source(inside_x + i, y, z); });
    down4(x, y, z) = mean(4, [&](int i) { return across4(x, y + i, z); });
    across16(x, y, z) = mean(16, [&](int i) { return down4(x + i, y, z); });
    clamped(x, y, z) = across16(x, inside_y, z);
    const Expr down16 = mean(16, [&](int i) { return clamped(x, y + i, z); });
    result(x, y, z) = pixel.is_float() ? down16 : cast(pixel, down16 + 0.5f);

    output(result, extents);
    as_kernel(result, tiling);
    in_registers(clamped, result);
    down4.bound_extent(y, tiling.block.y + 16);
    across16.bound_extent(y, tiling.block.y + 16);
    in_shared_memory(down4, result, tiling.thread);
    in_registers(across4, down4);
    in_shared_memory(across16, result, tiling.thread);
    return {result, {frames}};
  }

  /// The passes in windows that slide down a strip. Without strips, it is left unscheduled.
  Scheduled on_cpu(const std::optional<Strips>& strips) const {
    const std::vector<int> extents{kWidth, kHeight, kFrames};
    const ImageParam frames = input(Halide::Float(32), "frames", extents);
    const auto inside = [](const Expr& index, int extent) {
      return clamp(Halide::likely(index), 0, extent - 1);
    };
    Func across4("across4");
    Func down4("down4");
    Func across16("across16");
    Func result("result");
    across4(x, y, z) =
        mean(4, [&](int i) { return frames(inside(x + i, kWidth), clamp(y, 0, kHeight - 1), z); });
    down4(x, y, z) = mean(4, [&](int i) { return across4(x, y + i, z); });
    across16(x, y, z) =
        mean(16, [&](int i) { return down4(inside(x + i, kWidth), clamp(y, 0, kHeight - 1), z); });
    result(x, y, z) = mean(16, [&](int i) { return across16(x, y + i, z); });

    output(result, extents);
    if (strips) {
      as_tasks(result, *strips);
      as_sliding_window(across4, result, *strips, 4);
      as_sliding_window(down4, result, *strips, 1);
      as_sliding_window(across16, result, *strips, 16);
    }
    return {result, {frames}};
  }

 private:
  static constexpr int kWidth = 3840;
  static constexpr int kHeight = 2160;
  static constexpr int kFrames = 10;

  template <class At>
  static Expr mean(int size, At at) {
    Expr sum = at(-size / 2);
    for (int i = 1; i < size; ++i) sum += at(i - size / 2);
    return sum * (1.f / static_cast<float>(size));
  }
};

}  // namespace bench::schedules
