// It names no real type and does not divide: only its read calls for a guard.
#pragma once

struct Truncated {
  int operator()(auto a) const { return a(); }
};
