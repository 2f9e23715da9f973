// The files beside this one hold a digest of its text, so never edit it.
#pragma once

#include <headrace/operators.hpp>

namespace stored {

struct Split {
  auto operator()(auto x) const { return headrace::Results{x() * 3U, x() ^ 5U}; }
};

struct Wave {
  unsigned operator()(auto u, auto before) const { return u(0, -1) + 3 * u(1, 0) - before(); }
};

struct Square {
  unsigned operator()(auto u) const { return u() * u(); }
};

}  // namespace stored
