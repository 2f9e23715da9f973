// An array whose elements have no address, and come and go by sections.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "transfer/array.hpp"

namespace headrace::transfer {

using Lengths = std::array<std::int64_t, Array::kAxes>;
/// A box with frames.
using Section = std::array<graph::Interval, Array::kAxes>;

Lengths lengths_of(const Section& section);
std::int64_t count_elements(const Section& section);
Section whole_section(const Lengths& lengths);
Section with_frames(graph::Interval frames, const graph::Box& box);
graph::Box box_of(const Section& section);
Section common_part(const Section& a, const Section& b);
Section hull_of(const Section& a, const Section& b);

/// Memory in C order that holds a section.
Array dense_section(std::byte* data, std::int64_t element_bytes, const Section& section);
/// Of an array that holds `held`.
Array part_within(Array array, const Section& held, const Section& part);
/// The lengths of the largest tile of at most `most` elements that grows from `unit`, by whole
/// units and from the last axis on.
Lengths grown_tile(Lengths unit, const Lengths& extents, std::int64_t most);

/// Cuts `whole` into tiles, and calls `visit` with each that meets `section`, in C order.
template <class Visit>
void for_each_tile(const Section& whole, const Lengths& tile, const Section& section,
                   const Visit& visit, int axis = 0) {
  if (axis == Array::kAxes) return visit(whole);
  const graph::Interval met = intersection(whole[axis], section[axis]);
  if (met.empty()) return;
  Section part = whole;
  for (std::int64_t begin = met.begin - (met.begin - whole[axis].begin) % tile[axis];
       begin < met.end; begin += tile[axis]) {
    part[axis] = {begin, std::min(begin + tile[axis], whole[axis].end)};
    for_each_tile(part, tile, section, visit, axis + 1);
  }
}

/// An `Array` may stand for any section of one. The engine then has threads of its own call these
/// members, in the order of the chunks.
class Store {
 public:
  Store(std::int64_t element_bytes, const Lengths& extents)
      : element_bytes_(element_bytes), extents_(extents), block_(extents) {}
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  Array whole();
  Section section_of(const Array& part) const;
  /// The tiles in which it is best taken.
  const Lengths& block() const { return block_; }

  /// Announces a read. They come in the same order.
  virtual void expect(const Section& /*section*/) {}
  /// The other side is in host memory.
  virtual void read(const Section& section, const Array& to);
  virtual void write(const Section& section, const Array& from);

 protected:
  std::int64_t element_bytes_;
  Lengths extents_;
  Lengths block_;
};

/// Between a store and either host memory or another store, on this thread.
void copy_stored(const Array& to, const Array& from);

}  // namespace headrace::transfer
