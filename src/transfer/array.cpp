#include "transfer/array.hpp"

#include <algorithm>

namespace headrace::transfer {

bool Array::empty() const { return std::ranges::min(extents) == 0; }

std::int64_t Array::bytes() const {
  std::int64_t total = element_bytes;
  for (const std::int64_t extent : extents) total *= extent;
  return total;
}

graph::Interval Array::addresses() const {
  if (empty()) return {};
  const auto first = reinterpret_cast<std::intptr_t>(data);
  graph::Interval range{first, first + element_bytes};
  for (int axis = 0; axis < kAxes; ++axis) {
    (strides[axis] < 0 ? range.begin : range.end) += strides[axis] * (extents[axis] - 1);
  }
  return range;
}

Array Array::slice(int axis, graph::Interval range) const {
  Array result = *this;
  result.extents[axis] = std::max<std::int64_t>(range.size(), 0);
  if (result.empty()) return result;
  if (store != nullptr) {
    result.offset += range.begin * strides[axis];
  } else {
    result.data += range.begin * strides[axis];
  }
  return result;
}

Array Array::part(const graph::Box& box) const {
  Array result = *this;
  for (int axis = 0; axis < graph::kAxes; ++axis) result = result.slice(axis + 1, box[axis]);
  return result;
}

Array packed_array(std::byte* data, std::int64_t element_bytes, std::int64_t frames,
                   const graph::Extents& extents, std::int64_t row_elements) {
  Array array{data, element_bytes, {frames, extents[0], extents[1], extents[2], extents[3]}};
  array.strides.back() = element_bytes;
  std::int64_t stride = element_bytes * row_elements;
  for (int axis = Array::kAxes - 2; axis >= 0; --axis) {
    array.strides[axis] = array.extents[axis] == 1 ? 0 : stride;
    stride *= array.extents[axis];
  }
  return array;
}

Array dense_like(const Array& shape, std::byte* data) {
  const auto& [frames, w, z, y, x] = shape.extents;
  return packed_array(data, shape.element_bytes, frames, {w, z, y, x}, x);
}

}  // namespace headrace::transfer
