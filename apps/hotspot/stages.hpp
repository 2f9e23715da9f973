#pragma once

namespace hotspot {

/// One time step of Rodinia's HotSpot model. The conductances are 1/Rx, 1/Ry and 1/Rz.
struct Conduct {
  float step_over_capacitance;
  float conductance_x;
  float conductance_y;
  float conductance_z;
  float ambient;

  float operator()(auto temp, auto power) const {
    const float here = temp(0, 0);
    const float along_y = (temp(-1, 0) + temp(1, 0) - 2 * here) * conductance_y;
    const float along_x = (temp(0, 1) + temp(0, -1) - 2 * here) * conductance_x;
    const float to_air = (ambient - here) * conductance_z;
    return here + step_over_capacitance * (power() + along_y + along_x + to_air);
  }
};

}  // namespace hotspot
