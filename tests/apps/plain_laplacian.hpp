// The local Laplacian filter as its definition reads, in double precision: every plane is remapped
// whole, and a level is computed wherever it is asked for, with no margin or edge of its own.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "laplacian/laplacian.hpp"

namespace plain_laplacian {

/// Defined at every row and column.
using Picture = std::function<double(int y, int x)>;

inline Picture remembered(const Picture& picture) {
  const auto known = std::make_shared<std::map<std::pair<int, int>, double>>();
  return [=](int y, int x) {
    const auto [place, added] = known->try_emplace({y, x});
    if (added) place->second = picture(y, x);
    return place->second;
  };
}

inline Picture down(const Picture& fine) {
  return remembered([=](int y, int x) {
    constexpr std::array<double, 4> kWeights{0.125, 0.375, 0.375, 0.125};
    double sum = 0;
    for (int i = 0; i < 16; ++i) {
      sum += kWeights[i / 4] * kWeights[i % 4] * fine(2 * y - 1 + i / 4, 2 * x - 1 + i % 4);
    }
    return sum;
  });
}

inline double up(const Picture& coarse, int y, int x) {
  const auto other = [](int i) { return (i >> 1) + (i % 2 == 0 ? -1 : 1); };
  return (9 * coarse(y >> 1, x >> 1) + 3 * coarse(other(y), x >> 1) + 3 * coarse(y >> 1, other(x)) +
          coarse(other(y), other(x))) /
         16;
}

inline std::vector<Picture> gaussian_levels(const Picture& picture, int count) {
  std::vector<Picture> levels{picture};
  while (std::ssize(levels) < count) levels.push_back(down(levels.back()));
  return levels;
}

/// Filters a grey picture, which runs from 0 to 1.
inline Picture filter(const Picture& grey, const laplacian::Settings& settings) {
  const int top = settings.intensities - 1;
  const int last = settings.levels - 1;
  std::vector<std::vector<Picture>> planes;
  for (int k = 0; k <= top; ++k) {
    const auto remapped = [=](int y, int x) {
      const double g = grey(y, x);
      const double sampled = static_cast<double>(k) / top;
      // In float, or a grey next to a step would land on its other side.
      const float steps = std::floor(static_cast<float>(g) * static_cast<float>(top * 256));
      const double d = steps / 256.0 - k;
      return sampled + settings.beta * (g - sampled) +
             settings.alpha * d * std::exp(-d * d / 2) / top;
    };
    planes.push_back(gaussian_levels(remapped, settings.levels));
  }

  const std::vector<Picture> guide = gaussian_levels(grey, settings.levels);
  Picture sum = [](int, int) { return 0.0; };
  for (int j = last; j >= 0; --j) {
    sum = remembered([=](int y, int x) {
      const auto detail = [&](int k) {
        return planes[k][j](y, x) - (j == last ? 0 : up(planes[k][j + 1], y, x));
      };
      const double place = guide[j](y, x) * top;
      const int below = std::min(static_cast<int>(place), top - 1);
      return up(sum, y, x) + std::lerp(detail(below), detail(below + 1), place - below);
    });
  }
  return sum;
}

}  // namespace plain_laplacian
