#pragma once

#include <headrace/operators.hpp>

namespace passes_sample {

/// As many results as reads, each of its own read and the next.
struct Collide {
  auto operator()(auto first, auto... others) const {
    unsigned last = first(0, 1);
    const auto next = [&](auto read) { return last = 3 * last + read(-1, 0); };
    return headrace::Results{first() + 1, next(others)...};
  }
};

/// Between 1 and 2, with all bits of a float in use.
struct Fraction {
  float operator()(auto word) const { return 1 + static_cast<float>(word() >> 9) / 8388608; }
};

struct Tenth {
  float operator()() const { return 0.1F; }
};

}  // namespace passes_sample
