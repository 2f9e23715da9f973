#include "graph/read.hpp"

#include <algorithm>

#include "graph/fail.hpp"
#include "graph/limits.hpp"

namespace headrace::graph {
namespace {

void add_taps(Read& read, const std::vector<std::vector<int>>& taps, int rank,
              const std::string& context) {
  if (taps.empty()) fail("{} has an empty list of taps", context);
  for (const std::vector<int>& tap : taps) {
    if (std::ssize(tap) != rank) {
      fail("{} has a tap of {} offsets for {} axes", context, tap.size(), rank);
    }
    PerAxis<int>& offsets = read.taps.emplace_back();
    for (int axis = 0; axis < rank; ++axis) {
      const AxisWindow window = read.window[first_axis(rank) + axis];
      if (tap[axis] < window.low || tap[axis] > window.high) {
        fail("{} has a tap at offset {} on axis {}, outside its window of {} to {}", context,
             tap[axis], axis, window.low, window.high);
      }
      offsets[first_axis(rank) + axis] = tap[axis];
    }
  }
}

}  // namespace

Read make_read(const detail::ReadSpec& spec, const Field& source, std::string_view user) {
  const std::string context = fmt::format("{}: the read of {}", user, source.label);
  const int rank = source.rank;
  if (std::ssize(spec.bounds) != rank) {
    fail("{} has bounds for {} axes, not {}", context, spec.bounds.size(), rank);
  }
  if (std::ssize(spec.edges) != rank) {
    fail("{} has edge rules for {} axes, not {}", context, spec.edges.size(), rank);
  }

  Read read{.kind = spec.kind, .source = spec.source.index};
  for (int axis = 0; axis < rank; ++axis) {
    const auto [low, high] = spec.bounds[axis];
    if (low > high) fail("{} has an empty window, {} to {}, on axis {}", context, low, high, axis);
    if (low < -kMaxOffset || high > kMaxOffset) {
      fail("{} reaches from {} to {} on axis {}; the limit is {} either way", context, low, high,
           axis, kMaxOffset);
    }
    read.window[first_axis(rank) + axis] = {low, high, spec.edges[axis]};
  }
  if (spec.taps) add_taps(read, *spec.taps, rank, context);

  if (std::ranges::find(spec.edges, Edge::constant) != spec.edges.end()) {
    read.fill = spec.fill;
    read.fill.resize(source.type->size);
  } else if (!spec.fill.empty()) {
    fail("{} has a fill value but no constant edge", context);
  }
  return read;
}

}  // namespace headrace::graph
