#pragma once

struct Diffuse {
  float rate;  // members are launch arguments: a new value costs no compile

  float operator()(auto t, auto power) const {
    return t(0, 0) + rate * (t(-1, 0) + t(1, 0) + t(0, -1) + t(0, 1) - 4 * t(0, 0)) + power();
  }
};
