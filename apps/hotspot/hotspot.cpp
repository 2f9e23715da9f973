#include "hotspot/hotspot.hpp"

namespace hotspot {

namespace hr = headrace;

hr::Pipeline pipeline(const Conduct& model, std::int64_t steps) {
  hr::Pipeline p;
  const auto temp = p.input<float, 2>("temp");
  const auto power = p.input<float, 2>("power");
  const auto conduct = p.param("model", model);
  p.output("result", p.iterate(p.param("steps", steps), temp, [&](auto now) {
    const auto cross =
        hr::around(now, 1, hr::Edge::clamp).taps({{-1, 0}, {0, -1}, {0, 0}, {0, 1}, {1, 0}});
    return p.stage(conduct, cross, hr::at(power));
  }));
  return p;
}

}  // namespace hotspot
