#include "filters/loops.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace headrace::filters {
namespace {

std::string loops_over_box(const Taps& taps, int rank) {
  std::string text;
  for (int axis = 0; const auto [low, high] : bounds_of(taps, rank))
    text += fmt::format("    for (int d{0} = {1}; d{0} <= {2}; ++d{0})\n", axis++, low, high);
  return text;
}

/// A chord is a run of taps along the last axis. The table has its first tap, and where it ends.
std::string loops_over_chords(const Taps& taps, int rank) {
  const int last = rank - 1;
  std::string table;
  int count = 0;
  for (std::size_t next = 0; next < taps.size(); ++count) {
    const Offsets first = taps[next].offsets;
    Offsets end = first;
    for (; next < taps.size() && taps[next].offsets == end; ++next) ++end[last];
    table += fmt::format("{{{}, {}}},", fmt::join(std::span(first).first(rank), ", "), end[last]);
  }
  std::string starts;
  for (int axis = 0; axis < rank; ++axis)
    starts += fmt::format("{0}d{1} = kChords[chord][{1}]", axis == 0 ? "" : ", ", axis);
  return fmt::format(
      "    static constexpr short kChords[{0}][{1} + 1] = {{{2}}};\n"
      "    for (int chord = 0; chord < {0}; ++chord)\n"
      "    for (int {3}, end = kChords[chord][{1}]; d{4} < end; ++d{4})\n",
      count, rank, table, starts, last);
}

}  // namespace

std::string for_each_tap(const Taps& taps, int rank, std::string_view statement, int axis) {
  std::vector<std::string> offsets;
  offsets.reserve(rank);
  for (int each = 0; each < rank; ++each)
    offsets.push_back(fmt::format("d{}{}", each, each == axis ? " + shift" : ""));
  return fmt::format(
      "    {{\n    int tap = 0;\n{}    {{\n"
      "      const auto v = [&](int shift) -> T {{ return a({}); }};\n"
      "      {}\n      ++tap;\n    }}\n    }}\n",
      is_box(taps) ? loops_over_box(taps, rank) : loops_over_chords(taps, rank),
      fmt::join(offsets, ", "), statement);
}

std::string table_of_weights(const Taps& taps, std::string_view type) {
  std::string items;
  for (const Tap& tap : taps) {
    const double weight = tap.weight.real();
    const auto bits = std::bit_cast<std::uint64_t>(weight);
    items += std::isfinite(weight)
                 ? fmt::format("{}({:.17e}),", type, weight)
                 : fmt::format("{}(__builtin_bit_cast(double, {:#x}UL)),", type, bits);
  }
  return fmt::format("    static constexpr {} kWeights[] = {{{}}};\n", type, items);
}

std::vector<Bounds> window_of(const Taps& taps, int rank) {
  std::vector<Bounds> window = bounds_of(taps, rank);
  for (Bounds& each : window) each = {std::min(each.low, 0), std::max(each.high, 0)};
  return window;
}

}  // namespace headrace::filters
