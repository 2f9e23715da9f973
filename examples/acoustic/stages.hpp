#pragma once

namespace acoustic {

/// One leapfrog step of the wave equation, of eighth order in space. `courant` holds the square of
/// the cells that sound crosses in a step.
struct Advance {
  float operator()(auto now, auto before, auto courant) const {
    const auto ring = [&](int r) {
      return now(-r, 0, 0) + now(r, 0, 0) + now(0, -r, 0) + now(0, r, 0) + now(0, 0, -r) +
             now(0, 0, r);
    };
    const float laplacian = -205.0F / 24 * now(0, 0, 0) + 8.0F / 5 * ring(1) - 1.0F / 5 * ring(2) +
                            8.0F / 315 * ring(3) - 1.0F / 560 * ring(4);
    return 2 * now(0, 0, 0) - before() + courant() * laplacian;
  }
};

}  // namespace acoustic
