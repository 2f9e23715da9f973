#include "faces/faces.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <headrace/error.hpp>

#include "faces/stages.hpp"
#include "pyramid/pyramid.hpp"

namespace faces {

namespace hr = headrace;

hr::Pipeline pipeline(const Cascade& cascade, const Search& search, std::int64_t capacity,
                      std::optional<Pass> pass) {
  hr::Pipeline p;
  auto grey = search.colour ? p.stage(Grey{}, hr::at(p.input<Rgb, 2>("image")))
                            : p.input<std::uint8_t, 2>("image");
  if (search.equalise) grey = pyramid::equalise(p, grey);
  const auto gates = hr::whole(p.input<Gate, 1>("gates"));
  const auto weaks = hr::whole(p.input<Weak, 1>("weaks"));
  const auto subsets = hr::whole(p.input<std::uint32_t, 1>("subsets"));
  const hr::Window window{{0, cascade.height}, {0, cascade.width}};

  const auto taps = [&](double from, int to) {
    return hr::at(p.stage(Taps{1 / (to / from)}, hr::shape(to + 1), hr::position()));
  };
  const std::vector<Level> levels = levels_of(cascade, search);
  const auto [first, count] = pass.value_or(Pass{0, levels.size()});
  for (std::size_t number = first; number < first + count; ++number) {
    const Level& level = levels[number];
    const auto rows = taps(search.rows, level.rows).map(hr::Map(), hr::broadcast);
    const auto columns = taps(search.columns, level.columns).map(hr::broadcast, hr::Map());
    const auto small = p.stage(Resize{}, rows, columns, hr::whole(grey));
    const auto integral = p.scan(hr::Sum<std::uint32_t>{}, small, hr::axes<0, 1>);
    const auto verdicts =
        p.stage(Classify{}, hr::shape(level.window_rows, level.window_columns),
                hr::around(integral, window, hr::Edge::clamp).map(hr::shrink(level.step)), gates,
                weaks, subsets);
    const auto hits =
        p.emit<Rect>(capacity, Hits{level.scale, level.step, cascade.width, cascade.height},
                     hr::at(verdicts), hr::whole(verdicts), hr::position());
    p.output(hits_name(number), hits.items);
  }
  return p;
}

hr::Program compile_pass(const Cascade& cascade, const Search& search, std::int64_t capacity,
                         const Pass& pass, const hr::Device& device, hr::Options options) {
  options.exact = true;
  options.batched = true;
  if (pass.first_level > 0) {
    options.plan.reset();
    options.bundle.reset();
  }
  return hr::compile(pipeline(cascade, search, capacity, pass), device, options);
}

std::string hits_name(std::size_t level) { return fmt::format("hits{}", level); }

std::vector<Level> levels_of(const Cascade& cascade, const Search& search) {
  if (std::isnan(search.scale) || search.scale < kMinScale || search.scale > kMaxScale) {
    throw hr::Error(
        fmt::format("the scale {} is not from {} to {}", search.scale, kMinScale, kMaxScale));
  }
  const auto divide_up = [](int a, int b) { return (a + b - 1) / b; };
  std::vector<Level> levels;
  for (double factor = 1; std::rint(cascade.width * factor) <= search.columns &&
                          std::rint(cascade.height * factor) <= search.rows;
       factor *= search.scale) {
    const auto scale = static_cast<float>(factor);
    const auto rows = static_cast<int>(std::rint(static_cast<float>(search.rows) / scale));
    const auto columns = static_cast<int>(std::rint(static_cast<float>(search.columns) / scale));
    const int step = scale < 2 ? 2 : 1;
    const int down = rows - cascade.height + 1;
    const int across = columns - cascade.width + 1;
    if (down < 1 || across < 1) continue;
    // OpenCV deals the rows into stripes, and may leave the last one over.
    const int stripes = divide_up(search.columns - cascade.width + 1, 32);
    const int dealt = stripes * std::max(divide_up(down / step, stripes), 1);
    levels.push_back({scale, rows, columns, step, std::min(divide_up(down, step), dealt),
                      divide_up(across, step)});
  }
  return levels;
}

std::vector<Pass> passes_of(const Cascade& cascade, const Search& search) {
  const std::vector<Level> levels = levels_of(cascade, search);
  const auto cut = [&](std::size_t most_levels, std::int64_t most_pixels) {
    std::vector<Pass> passes;
    std::int64_t pixels = 0;
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const std::int64_t own = std::int64_t{levels[i].rows} * levels[i].columns;
      if (i == 0 || passes.back().levels == most_levels || pixels + own > most_pixels) {
        passes.push_back({i, 0});
        pixels = 0;
      }
      ++passes.back().levels;
      pixels += own;
    }
    return passes;
  };
  // A level has 15 stages, and takes about 12 bytes a pixel. One pass has one plan to tune and
  // save; where that cannot be, small passes save memory.
  const std::vector<Pass> largest = cut(256, std::int64_t{1} << 30);
  return largest.size() > 1 ? cut(64, std::int64_t{1} << 25) : largest;
}

}  // namespace faces
