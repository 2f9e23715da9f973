// One element's window in registers. With constant offsets, only the cells that are read remain.
#pragma once

#include "codegen/kernels/evaluate.hpp"

namespace headrace::kernels {

/// How far an element is from the border along one axis. It is `lead` cells into a run of `Run`
/// that starts at `first`; the domain is made of whole runs, so most tests fold or coincide.
template <int Run>
struct Room {
  int first;
  int lead;
  int extent;

  /// Whether the element `distance` away towards `side` (-1 or 1) is in the domain.
  HEADRACE_INLINE bool has(int side, int distance) const {
    const int beyond = distance - (side < 0 ? lead : Run - 1 - lead);
    if (beyond <= 0) return true;
    const int span = divide_up(beyond, Run) * Run;
    return side < 0 ? first >= span : first + span + Run <= extent;
  }
};

template <class Read>
struct RegisterWindow {
  using T = typename Read::Element;
  using Reach = typename Read::Reach;
  static constexpr int kSize = Reach::size(kZ) * Reach::size(kY) * Reach::size(kX);

  Cells<T, kSize> cells;

  static constexpr int pitch(int axis) {
    return (axis < kY ? Reach::size(kY) : 1) * (axis < kX ? Reach::size(kX) : 1);
  }
  static constexpr int offset_of(int cell, int axis) {
    return cell / pitch(axis) % Reach::size(axis) + Reach::low(axis);
  }

  HEADRACE_INLINE T operator()(const Offsets& offsets) const {
    return cells[(offsets[kZ] - Reach::low(kZ)) * pitch(kZ) +
                 (offsets[kY] - Reach::low(kY)) * pitch(kY) + offsets[kX] - Reach::low(kX)];
  }

  /// Replaces the cells beyond the border along `Axis`, working outwards so that a mirror can
  /// reflect what it has already reflected.
  template <int Axis, int Run>
  HEADRACE_INLINE void apply_border(const Room<Run>& room, const T& fill) {
    if constexpr (Read::meets_border(Axis)) {
      constexpr int kPitch = pitch(Axis);
      constexpr int kLength = Reach::size(Axis);
      HEADRACE_UNROLL
      for (int line = 0; line < kSize / kLength; ++line) {
        const int centre = (line / kPitch * kLength - Reach::low(Axis)) * kPitch + line % kPitch;
        HEADRACE_UNROLL
        for (int distance = 1; distance < kLength; ++distance) {
          if (-distance >= Reach::low(Axis)) replace<Axis>(centre, -1, distance, room, fill);
          if (distance <= Reach::high(Axis)) replace<Axis>(centre, 1, distance, room, fill);
        }
      }
    }
  }

 private:
  template <int Axis, int Run>
  HEADRACE_INLINE void replace(int centre, int side, int distance, const Room<Run>& room,
                               const T& fill) {
    const int outwards = side * pitch(Axis);
    T stand_in = fill;
    if constexpr (Read::rule(Axis) == kClamp) {
      stand_in = cells[centre + (distance - 1) * outwards];
    } else if constexpr (Read::rule(Axis) == kMirror) {
      HEADRACE_UNROLL
      for (int gap = 0; gap < Reach::size(Axis); ++gap) {
        if (gap < distance && room.has(side, gap)) {
          stand_in = cells[centre + (2 * gap + 1 - distance) * outwards];
        }
      }
    }
    T& cell = cells[centre + distance * outwards];
    if (!room.has(side, distance)) cell = stand_in;
  }
};

}  // namespace headrace::kernels
