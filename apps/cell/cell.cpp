#include "cell/cell.hpp"

namespace cell {

namespace hr = headrace;

hr::Pipeline pipeline(const Rule& rule, std::int64_t steps, hr::Edge edge) {
  hr::Pipeline p;
  const auto cells = p.input<std::uint8_t, 3>("cells");
  const auto next_state = p.param("rule", rule);
  p.output("result", p.iterate(p.param("steps", steps), cells, [&](auto now) {
    const auto column = p.stage(SumOfThree<1>{}, hr::around(now, {{0, 0}, {-1, 1}, {0, 0}}, edge));
    const auto wall = p.stage(SumOfThree<0>{}, hr::around(column, {{-1, 1}, {0, 0}, {0, 0}}, edge));
    const auto block = p.stage(SumOfThree<2>{}, hr::around(wall, {{0, 0}, {0, 0}, {-1, 1}}, edge));
    return p.stage(next_state, hr::at(now), hr::at(block));
  }));
  return p;
}

}  // namespace cell
