#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "graph/region.hpp"

namespace headrace::transfer {

class Store;

/// Frames of a field. Axis 0 counts the frames; the field's four axes follow.
struct Array {
  static constexpr int kAxes = graph::kAxes + 1;

  std::byte* data = nullptr;
  std::int64_t element_bytes = 0;
  std::array<std::int64_t, kAxes> extents{};
  std::array<std::int64_t, kAxes> strides{};
  /// In place of `data`: what has the elements, and the bytes before the first if that were dense.
  Store* store = nullptr;
  std::int64_t offset = 0;

  bool empty() const;
  /// Of its elements alone.
  std::int64_t bytes() const;
  /// The addresses from its lowest byte to past its highest.
  graph::Interval addresses() const;
  /// The same memory, narrowed along one axis.
  Array slice(int axis, graph::Interval range) const;
  /// Narrowed along the field's four axes.
  Array part(const graph::Box& box) const;

  bool operator==(const Array&) const = default;
};

/// C order, with rows `row_elements` apart. An axis of extent 1 other than the last has stride 0,
/// so a single frame serves a whole batch.
Array packed_array(std::byte* data, std::int64_t element_bytes, std::int64_t frames,
                   const graph::Extents& extents, std::int64_t row_elements);
Array dense_like(const Array& shape, std::byte* data);

/// Calls `visit(address, bytes)` for each stretch of adjacent elements, in C order.
template <class Visit>
void for_each_run(const Array& array, Visit visit) {
  if (array.empty()) return;
  int outer = Array::kAxes;
  std::int64_t run = array.element_bytes;
  while (outer > 0 && (array.extents[outer - 1] == 1 || array.strides[outer - 1] == run)) {
    run *= array.extents[--outer];
  }
  std::array<std::int64_t, Array::kAxes> index{};
  std::int64_t offset = 0;
  for (int axis = 0; axis >= 0;) {
    visit(array.data + offset, static_cast<std::size_t>(run));
    for (axis = outer - 1; axis >= 0; --axis) {
      offset += array.strides[axis];
      if (++index[axis] < array.extents[axis]) break;
      offset -= array.strides[axis] * index[axis];
      index[axis] = 0;
    }
  }
}

}  // namespace headrace::transfer
