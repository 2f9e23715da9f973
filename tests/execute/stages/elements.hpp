#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include <headrace/numbers.hpp>

namespace sample {

using Rgb = std::array<std::uint8_t, 3>;

struct Reverse {
  Rgb operator()(auto rgb) const { return {rgb()[2], rgb()[1], rgb()[0]}; }
};

struct WrappingSum {
  std::uint8_t operator()(auto rgb) const { return rgb()[0] + rgb()[1] + rgb()[2]; }
};

struct Plus2048 {
  headrace::half operator()(auto a) const { return 2048.0F + static_cast<float>(a()); }
};

struct Rotate {
  std::complex<float> by;
  std::complex<float> operator()(auto a) const { return by * static_cast<float>(a()); }
};

}  // namespace sample
