#include "io/grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "io/npy.hpp"
#include "io/png.hpp"
#include "io/tiff.hpp"

namespace io {

Array<float> read_grid(const std::string& path, Team* team) {
  return read_file(path, [&](Source& source) {
    const bool is_npy = source.starts_with(kNpyMagic);
    if (!is_npy && !is_tiff(source)) return own_block_of(team, read_text_grid(source));
    Array<float> grid = is_npy ? read_npy<float>(source, team)
                               : own_block_of(team, read_tiff_numbers<float>(source, 2));
    if (grid.shape().size() != 2) {
      throw headrace::Error(
          fmt::format("a grid has two axes, but this is {}", describe(grid.block().whole)));
    }
    require_finite(grid);
    return grid;
  });
}

void write_grid(const std::string& path, const Array<float>& grid, Team* team) {
  const std::string extension = extension_of(path);
  if (extension == ".npy") return write_npy(path, grid, team);
  write_whole(path, grid, team, [&](Sink& sink, const Array<float>& whole) {
    if (extension == ".txt") return write_text_grid(sink, whole);
    if (extension == ".png") return write_png(sink, heat_map(whole));
    if (format_by_extension(path) != ImageFormat::tiff)
      throw headrace::Error("a grid is written as .npy, .tif, .txt or .png");
    write_tiff(sink, whole, layout_of(whole.shape()));
  });
}

Array<std::uint8_t> heat_map(const Array<float>& grid) {
  // Evenly spaced, and each lighter than the last, so that the map also reads in grey.
  constexpr std::array<std::array<double, 3>, 6> kColours{
      {{0, 0, 0}, {65, 10, 105}, {150, 40, 100}, {220, 80, 55}, {250, 165, 10}, {255, 255, 170}}};
  const auto [least, most] = std::ranges::minmax(grid.values());
  const double range = most > least ? static_cast<double>(most) - least : 1;

  Array<std::uint8_t> picture({grid.shape()[0], grid.shape()[1], 3});
  std::uint8_t* sample = picture.data();
  for (const double value : grid.values()) {
    const double place = (value - least) / range * (kColours.size() - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(place), kColours.size() - 2);
    for (std::size_t channel = 0; channel < 3; ++channel) {
      *sample++ = static_cast<std::uint8_t>(std::lround(
          std::lerp(kColours[below][channel], kColours[below + 1][channel], place - below)));
    }
  }
  return picture;
}

void require_finite(const Array<float>& array) {
  const auto values = array.values();
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad == values.end()) return;
  throw headrace::Error(fmt::format("the value at {} is {}",
                                    array.block().describe_index(bad - values.begin()), *bad));
}

}  // namespace io
