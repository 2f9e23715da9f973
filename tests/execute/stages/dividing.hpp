#pragma once

namespace dividing {

struct Quotient {
  int operator()(auto a, auto b) const { return a() / b(); }
};

}  // namespace dividing
