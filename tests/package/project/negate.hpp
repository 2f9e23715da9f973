#pragma once

#include "element.hpp"

struct Negate {
  int operator()(auto x) const { return -x().value; }
};
