// The edge rules, and where a task's halo lies.
#pragma once

#include "codegen/kernels/group.hpp"

namespace headrace::kernels {

template <class Int>
HEADRACE_INLINE bool within(Int index, Int extent) {
  return index >= 0 && index < extent;
}

template <class Int>
HEADRACE_INLINE Int wrapped(Int index, Int extent) {
  if (within(index, extent)) return index;
  const Int rest = index % extent;
  return rest < 0 ? rest + extent : rest;
}

/// The element that stands for `index`. Under `kConstant` it is merely one that is safe to read.
template <class Int>
HEADRACE_INLINE Int apply_rule(int rule, Int index, Int extent) {
  if (rule == kWrap) return wrapped(index, extent);
  if (rule != kMirror) return clamped<Int>(index, 0, extent - 1);
  const Int phase = wrapped<Int>(index, 2 * extent);
  return phase < extent ? phase : 2 * extent - 1 - phase;
}

/// The offset at which a node holds what the element at `place` reads at `offset`.
template <class Read, class Int>
HEADRACE_INLINE int moved_offset(int axis, Int place, int offset, Int extent, bool& outside) {
  if (!Read::meets_border(axis) || offset == 0) return offset;
  if (Read::rule(axis) == kConstant) {
    outside |= !within<Int>(place + offset, extent);
    return offset;
  }
  return static_cast<int>(apply_rule<Int>(Read::rule(axis), place + offset, extent) - place);
}

/// One axis of a task with its halo: the only indices that it may load.
template <class Int>
struct HeldRange {
  Int first;
  Int last;
  Int extent;
  bool periodic;

  /// The element of the domain for an index of the task. An index out of range, whose result is
  /// never used, gets the nearest in range: stages then see real values only.
  HEADRACE_INLINE Int place(Int index) const {
    const Int held = clamped(index, first, last);
    return periodic ? wrapped(held, extent) : held;
  }
};

template <class Int, class Group, class Halo = typename Group::Halo>
HEADRACE_INLINE HeldRange<Int> held_range(const Header& header, const Box& task, int axis) {
  const auto extent = static_cast<Int>(header.extent[axis]);
  const Int first = static_cast<Int>(task.begin[axis]) + Halo::low(axis);
  const Int last = static_cast<Int>(task.end[axis]) - 1 + Halo::high(axis);
  if (Group::periodic(axis)) return {first, last, extent, true};
  return {greater<Int>(first, 0), lesser<Int>(last, extent - 1), extent, false};
}

/// The byte offset of a field's index along one axis. `may_wrap`: the index came through a wrapped
/// border, so the buffer may hold it a period away.
HEADRACE_INLINE Index byte_offset(const Buffer& buffer, int axis, Index index, bool may_wrap) {
  const Index local = index - buffer.origin[axis];
  return (may_wrap ? wrapped(local, buffer.extent[axis]) : local) * buffer.stride[axis];
}

/// `Dense`: elements are adjacent along x. `Wraps`: the point may lie in a periodic halo.
template <class Group, class T, bool Dense, bool Wraps = false>
HEADRACE_INLINE char* address_of(const Buffer& buffer, const Point& point) {
  Index offset = point.frame * buffer.frame_stride;
  HEADRACE_UNROLL
  for (int axis = Group::kFirstAxis; axis < kAxes; ++axis) {
    const bool may_wrap = Wraps && Group::periodic(axis);
    offset += Dense && axis == kX && !may_wrap
                  ? (point.at[kX] - buffer.origin[kX]) * static_cast<Index>(sizeof(T))
                  : byte_offset(buffer, axis, point.at[axis], may_wrap);
  }
  return buffer.data + offset;
}

}  // namespace headrace::kernels
