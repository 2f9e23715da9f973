#pragma once

#include <algorithm>
#include <vector>

#include <headrace/reads.hpp>

#include "property/dice.hpp"
#include "property/stages.hpp"

namespace property {

using MapSpecs = std::vector<headrace::detail::MapSpec>;

/// A window that extends along two axes at the most.
std::vector<headrace::Bounds> random_bounds(Dice& dice, int rank, bool holds_centre);
std::vector<headrace::Edge> random_edges(Dice& dice, int rank);
/// None gives an extent of 0. Some are known only at run time, through the parameter `one`.
MapSpecs random_maps(Dice& dice, int count, const headrace::Size& one);

template <class T, int Rank>
headrace::Read<T, Rank> random_window(Dice& dice, headrace::Field<T, Rank> source,
                                      const std::vector<headrace::Bounds>& bounds) {
  const std::vector<headrace::Edge> edges = random_edges(dice, Rank);
  const auto read = around(source, bounds, edges);
  const bool constant = std::ranges::count(edges, headrace::Edge::constant) > 0;
  return constant && dice.one_in(2) ? read.fill(from_bits<T>(dice.engine()())) : read;
}

/// A window with taps on its axes alone.
template <class T, int Rank>
headrace::Read<T, Rank> random_cross(Dice& dice, headrace::Field<T, Rank> source) {
  const std::vector<headrace::Bounds> bounds = random_bounds(dice, Rank, true);
  std::vector<std::vector<int>> taps{std::vector<int>(Rank)};
  for (int axis = 0; axis < Rank; ++axis) {
    for (int offset = bounds[axis].low; offset <= bounds[axis].high; ++offset) {
      if (offset != 0) taps.emplace_back(Rank)[axis] = offset;
    }
  }
  return random_window(dice, source, bounds).taps(taps);
}

}  // namespace property
