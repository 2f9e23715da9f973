#pragma once

namespace kinds_sample {

/// Depends on the value and the place of each tap of a star.
struct Star {
  unsigned operator()(auto u) const {
    unsigned hash = u();
    for (int far = 1; far <= u.high(0); ++far) {
      hash = ((hash * 31 + u(far, 0, 0)) * 31 + u(0, far, 0)) * 31 + u(0, 0, far);
      hash = ((hash * 31 + u(-far, 0, 0)) * 31 + u(0, -far, 0)) * 31 + u(0, 0, -far);
    }
    return hash;
  }
};

}  // namespace kinds_sample
