// The test defines the macro before it includes this, which a kernel does not see.
#pragma once

namespace sample {

#ifndef HEADRACE_ADDED  // only a kernel defines it
using Number = float;
#else
using Number = double;
#endif

struct TwoFaced {
  Number factor;
  Number operator()(auto a) const { return a() * factor; }
};

}  // namespace sample
