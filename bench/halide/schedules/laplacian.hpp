#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common.hpp"

namespace bench::schedules {

/// The local Laplacian filter on three uint16 planes, with alpha and beta 1. `z` counts the
/// intensities.
class Laplacian : Schedule {
 public:
  explicit Laplacian(const Size& size) : extents_{size.x, size.y} {
    using Halide::cast;
    for (const char* name : {"red", "green", "blue"}) {
      image_.push_back(input(Halide::UInt(16), name, extents_));
    }
    const auto channel = [&](int c) {
      return cast<int>(image_[c](clamp(x, 0, size.x - 1), clamp(y, 0, size.y - 1)));
    };
    grey_[0](x, y) =
        cast<float>(299 * channel(0) + 587 * channel(1) + 114 * channel(2)) * (0.001f / 65535);

    const Expr distance = cast<float>(x) / 256;
    remap_(x) = distance * exp(-distance * distance / 2) / kTop;
    const Expr index = clamp(cast<int>(grey_[0](x, y) * (kTop * 256)), 0, kTop * 256);
    planes_[0](x, y, z) = grey_[0](x, y) + remap_(index - 256 * z);
    for (int j = 1; j < kLevels; ++j) {
      grey_[j](x, y) = down([&](const Expr& u, const Expr& v) { return grey_[j - 1](u, v); });
      planes_[j](x, y, z) =
          down([&](const Expr& u, const Expr& v) { return planes_[j - 1](u, v, z); });
    }
    for (int j = kLevels - 1; j >= 0; --j) sum_[j](x, y) = collapsed(j);

    std::vector<Expr> colours;
    const Expr gain = sum_[0](x, y) / (grey_[0](x, y) + 0.01f);
    for (const ImageParam& plane : image_) {
      const Expr value = gain * (cast<float>(plane(x, y)) + 0.01f * 65535);
      colours.push_back(cast<std::uint16_t>(clamp(value + 0.5f, 0.f, 65535.f)));
    }
    result_(x, y) = Halide::Tuple(colours);
  }

  /// The schedule of Halide's own local_laplacian application: a kernel for each level of each
  /// pyramid, except that the full-size planes are inlined.
  Scheduled level_by_level() {
    bound_result();
    result_.compute_root().gpu_tile(x, y, xi, yi, 16, 8);
    // On the device, since a captured graph cannot hold an upload from memory that is then freed.
    remap_.compute_root().gpu_tile(x, xi, 128);
    for (int j = 0; j < kLevels; ++j) {
      const Size block = j > 3 ? Size{2, 2} : Size{16, 8};
      grey_[j].compute_root().gpu_tile(x, y, xi, yi, block.x, block.y);
      sum_[j].compute_root().gpu_tile(x, y, xi, yi, block.x, block.y);
      if (j > 0)
        planes_[j].compute_root().reorder(z, x, y).gpu_tile(x, y, xi, yi, block.x, block.y);
    }
    return {result_, {image_.begin(), image_.end()}};
  }

  /// After the CPU schedule of Halide's application: the pyramids are stored, and the finer sums
  /// slide down strips of the result. With `slide_planes` the full-size planes slide too, where the
  /// application looks them up again at every tap.
  Scheduled on_cpu(int strip_rows, bool slide_planes) {
    bound_result();
    result_.split(y, yo, yi, strip_rows).parallel(yo).vectorize(x, kLanes);
    remap_.compute_root().vectorize(x, kLanes);
    grey_[0].compute_root().parallel(y, 32).vectorize(x, kLanes);
    for (int j = 1; j < kLevels; ++j) {
      grey_[j].compute_root().vectorize(x, kLanes);
      planes_[j].compute_root().vectorize(x, kLanes);
      if (j > 4) {
        planes_[j].parallel(z);
        sum_[j].compute_root();
        continue;
      }
      grey_[j].parallel(y, 16);
      planes_[j]
          .reorder_storage(x, z, y)
          .reorder(z, y)
          .split(y, yo, yi, j == 1 ? 16 : 8)
          .parallel(yo);
      sum_[j].store_at(result_, yo).compute_at(result_, yi).fold_storage(y, 4).vectorize(x, kLanes);
    }
    sum_[0].compute_at(result_, yi).vectorize(x, kLanes);
    if (slide_planes) {
      planes_[0]
          .clone_in(planes_[1])
          .store_at(planes_[1], yo)
          .compute_at(planes_[1], yi)
          .reorder(x, z, y)
          .vectorize(x, kLanes);
    }
    return {result_, {image_.begin(), image_.end()}};
  }

  Scheduled unscheduled() {
    bound_result();
    result_.set_estimates({{0, extents_[0]}, {0, extents_[1]}});
    return {result_, {image_.begin(), image_.end()}};
  }

 private:
  static constexpr int kTop = 7;
  static constexpr int kLevels = 8;

  void bound_result() {
    std::vector<Halide::OutputImageParam> buffers = result_.output_buffers();
    fix_extents(buffers.front(), extents_);
    for (auto& buffer : buffers) buffer.dim(1).set_stride(extents_[0]);
    result_.bound(x, 0, extents_[0]).bound(y, 0, extents_[1]);
  }

  template <class At>
  Expr down(At at) const {
    const auto row = [&](int j) -> Expr {
      const auto tap = [&](int i) -> Expr { return at(2 * x + i, 2 * y + j); };
      return tap(-1) + 3 * (tap(0) + tap(1)) + tap(2);
    };
    return (row(-1) + 3 * (row(0) + row(1)) + row(2)) / 64;
  }

  template <class At>
  Expr up(At at) const {
    const auto weight = [](const Var& axis) { return select(axis % 2 == 0, 0.75f, 0.25f); };
    const auto row = [&](int j) {
      const auto tap = [&](int i) -> Expr { return at((x - 1) / 2 + i, (y - 1) / 2 + j); };
      return lerp(tap(0), tap(1), weight(x));
    };
    return lerp(row(0), row(1), weight(y));
  }

  Expr collapsed(int j) const {
    const bool coarsest = j == kLevels - 1;
    const auto detail = [&](const Expr& plane) -> Expr {
      if (coarsest) return planes_[j](x, y, plane);
      return planes_[j](x, y, plane) -
             up([&](const Expr& u, const Expr& v) { return planes_[j + 1](u, v, plane); });
    };
    const Expr place = grey_[j](x, y) * kTop;
    const Expr below = clamp(Halide::cast<int>(place), 0, kTop - 1);
    Expr blend = lerp(detail(below), detail(below + 1), place - below);
    if (coarsest) return blend;
    return up([&](const Expr& u, const Expr& v) { return sum_[j + 1](u, v); }) + blend;
  }

  std::vector<int> extents_;
  std::vector<ImageParam> image_;
  Func remap_{"remap"};
  std::array<Func, kLevels> grey_;
  std::array<Func, kLevels> planes_;
  std::array<Func, kLevels> sum_;
  Func result_{"result"};
};

}  // namespace bench::schedules
