// This compiles in the test, which declares `host_only` first, but not in a kernel.
#pragma once

namespace sample {

struct Broken {
  static constexpr int kLineOfTheCall = __LINE__ + 1;
  float operator()(auto a) const { return host_only(a()); }
};

}  // namespace sample
