#include "hotspot/chip.hpp"

#include <fmt/core.h>
#include <headrace/error.hpp>

namespace hotspot {

Conduct discretise(const Chip& chip, std::int64_t rows, std::int64_t columns) {
  constexpr double kThickness = 0.0005;
  constexpr double kConductivity = 100;
  constexpr double kHeatCapacity = 0.5 * 1.75e6;

  if (!(chip.side > 0) || !(chip.time_step > 0)) {
    throw headrace::Error(fmt::format("the chip size ({}) and the time step ({}) must be positive",
                                      chip.side, chip.time_step));
  }
  const double height = chip.side / static_cast<double>(rows);
  const double width = chip.side / static_cast<double>(columns);
  const double rate = chip.time_step / (kHeatCapacity * kThickness * width * height);
  const double x = 2 * kConductivity * kThickness * height / width;
  const double y = 2 * kConductivity * kThickness * width / height;
  const double z = kConductivity * height * width / kThickness;

  // Above 1, a cell gives away more heat in a step than its excess, and errors grow every step.
  const double outflow = rate * (2 * x + 2 * y + z);
  if (!(outflow <= 1)) {
    constexpr double kMargin = 0.99;  // so that the figure is still stable once rounded
    throw headrace::Error(fmt::format(
        "a time step of {:.3g} s diverges on a {} x {} grid over a {:g} m chip; use a time step of "
        "{:.3g} s or less, or another chip size",
        chip.time_step, rows, columns, chip.side, kMargin * chip.time_step / outflow));
  }
  return {static_cast<float>(rate), static_cast<float>(x), static_cast<float>(y),
          static_cast<float>(z), static_cast<float>(chip.ambient)};
}

}  // namespace hotspot
