#pragma once

namespace sample {

struct Look {
  int operator()(auto index, auto table) const { return static_cast<int>(table(index())); }
};

}  // namespace sample
