#pragma once

#include <type_traits>

namespace box {

/// The mean of the declared window, which lies along one axis. Integer results are rounded.
template <int Axis, class Result>
struct Mean {
  Result operator()(auto a) const {
    const auto tap = [&](int i) { return static_cast<float>(Axis == 0 ? a(i, 0) : a(0, i)); };
    float sum = tap(a.low(Axis));
    for (int i = a.low(Axis) + 1; i <= a.high(Axis); ++i) sum += tap(i);
    float mean = sum / static_cast<float>(a.high(Axis) - a.low(Axis) + 1);
    if constexpr (std::is_integral_v<Result>) mean += 0.5F;
    return static_cast<Result>(mean);
  }
};

}  // namespace box
