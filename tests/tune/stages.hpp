#pragma once

namespace tune_sample {

/// Stands for a miscompiled kernel: its result depends on the kind of its accessor.
struct Fickle {
  float operator()(auto a) const {
    return a(0, 1) + static_cast<float>(sizeof(__PRETTY_FUNCTION__));
  }
};

}  // namespace tune_sample
