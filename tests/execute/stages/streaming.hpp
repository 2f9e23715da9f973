#pragma once

namespace sample {

struct Look {
  int operator()(auto index, auto table) const { return static_cast<int>(table(index())); }
};

struct Increment {
  int operator()(auto x) const { return x() + 1; }
};

struct AtLeast {
  int bound;
  bool operator()(auto x) const { return x() >= bound; }
};

}  // namespace sample
