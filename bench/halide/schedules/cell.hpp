#pragma once

#include <cstdint>

#include "common.hpp"

namespace bench::schedules {

/// One step a kernel, on `planes` x 512 x 512 cells with dead ones outside.
class Cell : Schedule {
 public:
  /// A thread sums its own box of cells in registers.
  Scheduled boxes(int planes, const Tiling& tiling) const {
    const ImageParam cells = input(Halide::UInt(8), "cells", {kSide, kSide, planes});
    Func padded("padded");
    Func sum_x("sum_x");
    Func sum_xy("sum_xy");
    Func next("next");
    padded(x, y, z) =
        select(x >= 0 && x < kSide && y >= 0 && y < kSide && z >= 0 && z < planes,
               cells(clamp(x, 0, kLast), clamp(y, 0, kLast), clamp(z, 0, planes - 1)), dead());
    sum_x(x, y, z) = padded(x - 1, y, z) + padded(x, y, z) + padded(x + 1, y, z);
    sum_xy(x, y, z) = sum_x(x, y - 1, z) + sum_x(x, y, z) + sum_x(x, y + 1, z);
    next(x, y, z) =
        rule(sum_xy(x, y, z - 1) + sum_xy(x, y, z) + sum_xy(x, y, z + 1), padded(x, y, z));

    output(next, {kSide, kSide, planes});
    next.split(x, xo, xi, tiling.block.x, TailStrategy::ShiftInwards)
        .split(y, yo, yi, tiling.block.y, TailStrategy::ShiftInwards)
        .split(z, zo, zi, tiling.block.z, TailStrategy::ShiftInwards)
        .split(xi, xi, xv, tiling.thread.x)
        .split(yi, yi, yv, tiling.thread.y)
        .split(zi, zi, zv, tiling.thread.z)
        .reorder(xv, yv, zv, xi, yi, zi, xo, yo, zo)
        .gpu_blocks(xo, yo, zo)
        .gpu_threads(xi, yi, zi)
        .unroll(yv)
        .unroll(zv)
        .vectorize(xv);
    for (const Func& f : {padded, sum_x, sum_xy}) in_registers(f, next);
    return {next, {cells}};
  }

  /// A block takes whole rows: it sums over z and y with dense vector loads, and then over x.
  Scheduled rows(int planes, int rows_per_block, const Size& thread) const {
    const ImageParam cells = input(Halide::UInt(8), "cells", {kSide, kSide, planes});
    Func padded("padded");
    Func sum_z("sum_z");
    Func sum_yz("sum_yz");
    Func next("next");
    padded(x, y, z) = select(y >= 0 && y < kSide && z >= 0 && z < planes,
                             cells(x, clamp(y, 0, kLast), clamp(z, 0, planes - 1)), dead());
    sum_z(x, y, z) = padded(x, y, z - 1) + padded(x, y, z) + padded(x, y, z + 1);
    sum_yz(x, y, z) = sum_z(x, y - 1, z) + sum_z(x, y, z) + sum_z(x, y + 1, z);
    next(x, y, z) = rule(select(x > 0, sum_yz(max(x - 1, 0), y, z), dead()) + sum_yz(x, y, z) +
                             select(x < kLast, sum_yz(min(x + 1, kLast), y, z), dead()),
                         cells(x, y, z));

    output(next, {kSide, kSide, planes});
    next.split(x, xi, xv, thread.x)
        .split(y, yo, yi, rows_per_block)
        .split(yi, yi, yv, thread.y)
        .split(z, zo, zv, thread.z)
        .reorder(xv, yv, zv, xi, yi, yo, zo)
        .vectorize(xv)
        .unroll(yv)
        .unroll(zv)
        .gpu_threads(xi, yi)
        .gpu_blocks(yo, zo);
    sum_yz.compute_at(next, yo)
        .bound(x, 0, kSide)
        .split(x, xi, xv, thread.x)
        .split(y, yi, yv, thread.y)
        .reorder(xv, yv, z, xi, yi)
        .vectorize(xv)
        .unroll(yv)
        .unroll(z)
        .gpu_threads(xi, yi);
    for (Func f : {sum_z, padded}) f.compute_at(sum_yz, xi).vectorize(x).unroll(y).unroll(z);
    return {next, {cells}};
  }

 private:
  static constexpr int kSide = 512;
  static constexpr int kLast = kSide - 1;

  static Expr dead() { return Halide::cast<std::uint8_t>(0); }

  /// Rule 4555; `sum` counts the cell itself too.
  static Expr rule(const Expr& sum, const Expr& cell) {
    return Halide::cast<std::uint8_t>(sum == 5 || (sum == 6 && cell != 0));
  }
};

}  // namespace bench::schedules
