#pragma once

#include <deep/offset.hpp>

#include "../element.hpp"

struct Scale {
  Element operator()(auto x) const {
    return {x() * GAIN + kOffset + BIAS + static_cast<int>(sizeof(LABEL)) - 1};
  }
};
