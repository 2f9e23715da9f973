#include "directive/containment.hpp"

#include <algorithm>

#include "graph/region.hpp"

namespace headrace::directive {
namespace {

/// Takes the whole multiples of `pitch` out of an access, and gives them as one of their own.
Access take_rows(Access& access, long pitch) {
  Access rows = access;
  rows.size = pitch;
  rows.offset = graph::floor_div(access.offset, pitch) * pitch;
  access.offset -= rows.offset;
  for (auto& [counter, stride] : access.strides) {
    stride.bytes %= pitch;
    rows.strides[counter].bytes -= stride.bytes;
  }
  return rows;
}

bool is_within_rows(const Access& access, long pitch, IndexRange rows) {
  return access.least() >= rows.begin * pitch &&
         access.greatest() + access.size <= rows.end * pitch;
}

}  // namespace

// If each axis's part of the offset is within that axis, no part carries into another.
bool is_within_box(const Access& access, const detail::LoopArraySpec& array) {
  if (access.size == 0) return false;
  const std::vector<IndexRange>& box = *array.box;
  const Shape& pitches = array.view.strides;
  std::size_t last = box.size() - 1;
  while (last > 0 && box[last] == IndexRange(0, array.view.extents[last])) --last;
  Access rest = access;
  for (std::size_t axis = 0; axis < last; ++axis) {
    if (!is_within_rows(take_rows(rest, pitches[axis]), pitches[axis], box[axis])) return false;
  }
  return is_within_rows(rest, pitches[last], box[last]);
}

bool is_within_shadow(const headrace_directive& loop, const Access& access,
                      const detail::LoopArraySpec& array) {
  if (access.size == 0) return false;
  const int axis = *array.axis;
  const long pitch = array.view.strides[axis];
  Access rest = access;
  if (axis > 0) {
    take_rows(rest, array.view.strides[axis - 1]);
    if (!is_within_rows(rest, pitch, {0, array.view.extents[axis]})) return false;
  }
  // As the iteration's own row sees it.
  rest.strides[0] = {rest.bytes_per(0) - pitch * loop.step, loop.counters[0].count};
  return is_within_rows(rest, pitch,
                        {loop.first + array.shadow.low, loop.first + array.shadow.high + 1});
}

}  // namespace headrace::directive
