// What a formula can find wrong with its values while it runs.
#pragma once

#include <fmt/core.h>

#include <string>

#include "graph/region.hpp"

namespace headrace::formula {

/// For the last, the stage has the message.
enum class Fault { nan_coordinate, beyond_reach, far_coordinate, unmet_requirement };

/// What a kernel reports.
constexpr int number_of(Fault fault, int axis) {
  return static_cast<int>(fault) * graph::kAxes + axis;
}

inline std::string describe_fault(int number) {
  constexpr const char* kTexts[] = {"is NaN", "is beyond the reach",
                                    "is 2^31 or more from a field that repeats"};
  return fmt::format("a sample's coordinate along axis {} {}", number % graph::kAxes,
                     kTexts[number / graph::kAxes]);
}

}  // namespace headrace::formula
