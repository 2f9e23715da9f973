// Sound in three dimensions, as in seismic imaging: 25 points, and two time levels.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include <headrace/pipeline.hpp>

#include "stages.hpp"

namespace acoustic {

/// The pressure "now" and "before", and "courant", give "result" after "steps". Beyond the grid the
/// pressure is 0.
inline headrace::Pipeline pipeline(std::int64_t steps) {
  namespace hr = headrace;
  std::vector<std::vector<int>> star{{0, 0, 0}};
  for (const int r : {-4, -3, -2, -1, 1, 2, 3, 4})
    star.insert(star.end(), {{r, 0, 0}, {0, r, 0}, {0, 0, r}});

  hr::Pipeline p;
  const auto levels = std::tuple(p.input<float, 3>("now"), p.input<float, 3>("before"));
  const auto courant = p.input<float, 3>("courant");
  const auto last = p.iterate(p.param("steps", steps), levels, [&](auto now, auto before) {
    const auto window = hr::around(now, 4, hr::Edge::constant).taps(star);
    return std::tuple(p.stage(Advance{}, window, hr::at(before), hr::at(courant)), now);
  });
  p.output("result", std::get<0>(last));
  return p;
}

}  // namespace acoustic
