// Yee's staggered grid: ez(y, x) lies at the point itself, hx half a cell down, hy half a cell
// right.
#pragma once

#include <cstdint>

struct Zero {
  float operator()() const { return 0; }
};

struct AdvanceHx {
  float dt;

  float operator()(auto hx, auto ez) const { return hx() - dt * (ez(1, 0) - ez(0, 0)); }
};

struct AdvanceHy {
  float dt;

  float operator()(auto hy, auto ez) const { return hy() + dt * (ez(0, 1) - ez(0, 0)); }
};

struct AdvanceEz {
  float dt;

  float operator()(auto ez, auto hx, auto hy, auto permittivity) const {
    const float curl = (hy(0, 0) - hy(0, -1)) - (hx(0, 0) - hx(-1, 0));
    return ez() + dt * curl / permittivity();
  }
};

/// Adds one smooth swing, down and up, at one point.
struct AddPulse {
  int y;
  int x;
  float steps;

  float operator()(auto ez, auto position, std::int64_t step) const {
    const float t = 2 * static_cast<float>(step) / steps - 1;
    const float bell = 1 - t * t;
    const bool here = position[0] == y && position[1] == x;
    return ez() + (here && t < 1 ? t * bell * bell * bell : 0);
  }
};
