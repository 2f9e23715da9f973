#include "laplacian/laplacian.hpp"

#include <cstdint>
#include <vector>

#include <fmt/core.h>
#include <headrace/error.hpp>

#include "laplacian/stages.hpp"

namespace laplacian {

namespace hr = headrace;

namespace {

using Grid = hr::Field<float, 2>;
constexpr hr::Edge kClamp = hr::Edge::clamp;

/// The input continues for ever beyond its edges. A coarser level is then constant from two pixels
/// outside the picture on, so with this margin, clamping it is exact.
constexpr int kMargin = 2;

struct Level {
  Grid grey;
  hr::Field<float, 3> bumps;
  int margin;
};

Level halve(hr::Pipeline& p, const Level& fine) {
  const auto extent = [&](int axis) {
    const hr::Size last = fine.grey.extent(axis) - fine.margin - 1;
    return kMargin + last / 2 + 2;
  };
  const hr::Map down = hr::shrink(2, fine.margin - 2 * kMargin);
  const auto bumps = p.stage(
      Down<3>{}, hr::shape(fine.bumps.extent(0), extent(0), extent(1)),
      hr::around(fine.bumps, {{0, 0}, {-1, 2}, {-1, 2}}, kClamp).map(hr::Map(), down, down));
  const auto grey = p.stage(Down<2>{}, hr::shape(extent(0), extent(1)),
                            hr::around(fine.grey, {{-1, 2}, {-1, 2}}, kClamp).map(down));
  return {grey, bumps, kMargin};
}

Grid gain_of(hr::Pipeline& p, Grid grey, const Settings& settings) {
  const int top = settings.intensities - 1;
  const float strength = settings.alpha / static_cast<float>(top);
  const hr::Map same;

  const auto intensity = p.stage(Intensity{static_cast<float>(top)}, hr::at(grey));
  const auto bumps = p.stage(Bump{}, hr::shape(top + 1, grey.extent(0), grey.extent(1)),
                             hr::at(intensity).map(hr::broadcast, same, same), hr::position());
  std::vector<Level> levels{{grey, bumps, 0}};
  while (std::ssize(levels) < settings.levels) levels.push_back(halve(p, levels.back()));

  const auto planes = [&](int j, hr::Bounds reach, const hr::Map& map) {
    return hr::around(levels[j].bumps, {{0, top}, reach, reach}, kClamp).map(hr::pick(0), map, map);
  };
  int j = settings.levels - 1;
  Grid sum =
      p.stage(Coarsest{strength, settings.beta}, hr::at(levels[j].grey), planes(j, {0, 0}, same));
  const auto collapse = [&](const auto& functor, const auto& fine) {
    const hr::Map up = hr::enlarge(2, 2 * kMargin - 1 - levels[j].margin);
    return p.stage(functor, levels[j].grey.shape(), hr::at(levels[j].grey), fine,
                   planes(j + 1, {0, 1}, up), hr::around(sum, {{0, 1}, {0, 1}}, kClamp).map(up),
                   hr::position());
  };
  while (--j > 0) sum = collapse(Collapse{strength}, planes(j, {0, 0}, same));
  return collapse(Gain{strength, settings.beta}, hr::at(intensity));
}

template <class Number>
void require_between(const char* name, Number value, Number least, Number most) {
  if (value >= least && value <= most) return;
  throw hr::Error(fmt::format("laplacian: {} is {}, not from {} to {}", name, value, least, most));
}

void check(int channels, const Settings& settings) {
  if (channels != 1 && channels != 3) {
    throw hr::Error(fmt::format("laplacian: give 1 or 3 channels, not {}", channels));
  }
  require_between("alpha", settings.alpha, -kMaxFactor, kMaxFactor);
  require_between("beta", settings.beta, -kMaxFactor, kMaxFactor);
  require_between("intensities", settings.intensities, 2, kMaxIntensities);
  require_between("levels", settings.levels, 2, kMaxLevels);
}

}  // namespace

template <class T>
hr::Pipeline pipeline(int channels, const Settings& settings) {
  check(channels, settings);
  hr::Pipeline p;
  std::vector<hr::Read<T, 2>> image;
  image.reserve(channels);
  for (int c = 0; c < channels; ++c) image.push_back(hr::at(p.input<T, 2>(input_name(c))));
  const Grid grey = channels == 1 ? p.stage(Grey<T>{}, image[0])
                                  : p.stage(Grey<T>{}, image[0], image[1], image[2]);
  const Grid gain = gain_of(p, grey, settings);
  for (int c = 0; c < channels; ++c) {
    p.output(output_name(c), p.stage(Recolour<T>{}, image[c], hr::at(gain)));
  }
  return p;
}

std::string input_name(int channel) { return fmt::format("image{}", channel); }
std::string output_name(int channel) { return fmt::format("result{}", channel); }

template hr::Pipeline pipeline<std::uint8_t>(int channels, const Settings& settings);
template hr::Pipeline pipeline<std::uint16_t>(int channels, const Settings& settings);
template hr::Pipeline pipeline<float>(int channels, const Settings& settings);

}  // namespace laplacian
