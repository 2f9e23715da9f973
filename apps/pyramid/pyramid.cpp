#include "pyramid/pyramid.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include <fmt/core.h>
#include <headrace/error.hpp>

#include "pyramid/stages.hpp"

namespace pyramid {

namespace hr = headrace;

template <class T>
hr::Field<T, 2> equalise(hr::Pipeline& p, hr::Field<T, 2> grey) {
  constexpr int kWhite = std::numeric_limits<T>::max();
  const auto counts = p.histogram(grey, kWhite + 1);
  const auto no_brighter = hr::at(p.scan(hr::Sum<std::int64_t>{}, counts, hr::axes<0>));
  const auto table = p.stage(Share<T>{}, no_brighter, no_brighter.map(hr::pick(kWhite)));
  return p.stage(LookUp{}, hr::at(grey), hr::whole(table));
}

template <class T>
hr::Pipeline pipeline(Input input, int levels) {
  if (levels < 1 || levels > kMaxLevels) {
    throw hr::Error(fmt::format("a pyramid has 1 to {} levels, not {}", kMaxLevels, levels));
  }
  hr::Pipeline p;
  const auto grey = input == Input::grey ? p.input<T, 2>("image")
                                         : p.stage(Grey<T>{}, hr::at(p.input<Rgb<T>, 2>("image")));
  auto level = equalise(p, grey);
  p.output(level_name(0), level);
  for (int i = 1; i < levels; ++i) {
    level = p.stage(Halve<T>{}, hr::shape(level.extent(0) / 2, level.extent(1) / 2),
                    hr::around(level, {{0, 1}, {0, 1}}, hr::Edge::clamp).map(hr::shrink(2)));
    p.output(level_name(i), level);
  }
  return p;
}

std::string level_name(int level) { return fmt::format("level{}", level); }

int most_levels(std::int64_t rows, std::int64_t columns) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::min(rows, columns))));
}

template hr::Field<std::uint8_t, 2> equalise(hr::Pipeline& p, hr::Field<std::uint8_t, 2> grey);
template hr::Field<std::uint16_t, 2> equalise(hr::Pipeline& p, hr::Field<std::uint16_t, 2> grey);
template hr::Pipeline pipeline<std::uint8_t>(Input input, int levels);
template hr::Pipeline pipeline<std::uint16_t>(Input input, int levels);

}  // namespace pyramid
