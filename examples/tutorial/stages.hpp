#pragma once

struct BlurAcross {
  float operator()(auto a) const { return (a(0, -1) + 2 * a(0, 0) + a(0, 1)) / 4; }
};

struct BlurDown {
  float operator()(auto a) const { return (a(-1, 0) + 2 * a(0, 0) + a(1, 0)) / 4; }
};

struct Sharpen {
  float amount;

  float operator()(auto image, auto blurred) const {
    return image() + amount * (image() - blurred());
  }
};

struct Stretch {
  float operator()(auto image, auto low, auto high) const {
    return high() > low() ? 240 * (image() - low()) / (high() - low()) : 0;
  }
};
