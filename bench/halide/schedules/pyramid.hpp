#pragma once

#include <vector>

#include "common.hpp"

namespace bench::schedules {

/// Grey, equalisation and six halvings of ten 3840 x 2160 RGB frames.
class Pyramid : Schedule {
 public:
  /// The grey is stored, and each band of rows counts its histogram in shared memory.
  Scheduled stored_grey() const {
    using Halide::cast;
    const ImageParam frames = input(Halide::UInt(8), "frames", {3, kWidth, kHeight, kFrames});
    Func grey("grey");
    const auto channel = [&](int c) { return cast<int>(frames(c, x, y, z)); };
    grey(x, y, z) =
        cast<std::uint8_t>((77 * channel(0) + 150 * channel(1) + 29 * channel(2) + 128) >> 8);
    grey.bound(x, 0, kWidth).bound(y, 0, kHeight);
    vectorised(grey, kLarge, TailStrategy::ShiftInwards);

    std::vector<Func> levels(kLevels);
    levels[0](x, y, z) = equalising_table(grey)(cast<int>(grey(x, y, z)), z);
    for (int k = 1; k < kLevels; ++k) {
      const auto at = [&](int i, int j) {
        return cast<std::uint16_t>(levels[k - 1](2 * x + i, 2 * y + j, z));
      };
      levels[k](x, y, z) = cast<std::uint8_t>((at(0, 0) + at(1, 0) + at(0, 1) + at(1, 1) + 2) >> 2);
    }
    for (int k = 0; k < kLevels; ++k) {
      output(levels[k], {kWidth >> k, kHeight >> k, kFrames});
      vectorised(levels[k], k < 2 ? kLarge : kSmall, TailStrategy::GuardWithIf);
    }
    return {Halide::Pipeline(levels), {frames}};
  }

 private:
  static constexpr int kWidth = 3840;
  static constexpr int kHeight = 2160;
  static constexpr int kFrames = 10;
  static constexpr int kLevels = 7;
  static constexpr int kBandRows = 8;
  static constexpr Tiling kLarge{.block = {128, 8, 1}, .thread = {4, 2, 1}};
  static constexpr Tiling kSmall{.block = {32, 8, 1}, .thread = {1, 1, 1}};

  Func equalising_table(const Func& grey) const {
    Func band("band");
    Func counts("counts");
    Func table("table");
    const Halide::RDom pixel(0, kWidth, 0, kBandRows);
    const Halide::RDom bands(0, kHeight / kBandRows);
    const Halide::RDom bin(0, 256);
    band(x, y, z) = 0;
    band(Halide::cast<int>(grey(pixel.x, y * kBandRows + pixel.y, z)), y, z) += 1;
    counts(x, z) = sum(band(x, bands, z));
    const Expr no_brighter = sum(select(bin <= x, counts(bin, z), 0));
    table(x, z) =
        Halide::cast<std::uint8_t>((no_brighter * 255 + kWidth * kHeight / 2) / (kWidth * kHeight));

    const Halide::RVar step("step");
    const Halide::RVar thread("thread");
    band.in().compute_root().bound(x, 0, 256).gpu_blocks(y, z).gpu_threads(x);
    band.compute_at(band.in(), y).store_in(Halide::MemoryType::GPUShared).gpu_threads(x);
    band.update()
        .split(pixel.x, step, thread, 256)
        .reorder(step, pixel.y, thread)
        .atomic()
        .gpu_threads(thread)
        .unroll(step);
    counts.compute_root().bound(x, 0, 256).gpu_tile(x, xo, xi, 32).gpu_blocks(z);
    table.compute_root().bound(x, 0, 256).gpu_threads(x).gpu_blocks(z);
    return table;
  }

  void vectorised(Func f, const Tiling& tiling, TailStrategy tail) const {
    f.compute_root()
        .tile(x, y, xo, yo, xi, yi, tiling.block.x, tiling.block.y, tail)
        .tile(xi, yi, xv, yv, tiling.thread.x, tiling.thread.y)
        .gpu_blocks(xo, yo)
        .gpu_threads(xi, yi)
        .unroll(yv)
        .gpu_blocks(z);
    tiling.thread.x > 1 ? f.vectorize(xv) : f.unroll(xv);
  }
};

}  // namespace bench::schedules
