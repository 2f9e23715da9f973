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

  /// Whether the element at `Offset` is in the domain.
  template <int Offset>
  bool has() const {
    const int beyond = Offset < 0 ? -Offset - lead : Offset - (Run - 1 - lead);
    if (beyond <= 0) return true;
    const int span = (beyond + Run - 1) / Run * Run;
    return Offset < 0 ? first >= span : first + span + Run <= extent;
  }
};

template <class Read>
struct RegisterWindow {
  using T = typename Read::Element;
  using Reach = typename Read::Reach;
  static constexpr int kSize = Reach::size(kZ) * Reach::size(kY) * Reach::size(kX);

  Cells<T, kSize> cells;

  static consteval int pitch(int axis) {
    return axis == kX ? 1 : pitch(axis + 1) * Reach::size(axis + 1);
  }
  static consteval int offset_of(int cell, int axis) {
    return cell / pitch(axis) % Reach::size(axis) + Reach::low(axis);
  }

  T operator()(const Offsets& offsets) const {
    return cells[(offsets[kZ] - Reach::low(kZ)) * pitch(kZ) +
                 (offsets[kY] - Reach::low(kY)) * pitch(kY) + offsets[kX] - Reach::low(kX)];
  }

  /// Replaces the cells beyond the border along `Axis`, working outwards so that a mirror can
  /// reflect what it has already reflected.
  template <int Axis, int Run>
  void apply_border(const Room<Run>& room, const T& fill) {
    constexpr int kFarthest = greater(-Reach::low(Axis), Reach::high(Axis));
    for_each<1>(Sequence<kFarthest>{}, [&]<int Distance>(Constant<Distance>) {
      if constexpr (-Distance >= Reach::low(Axis)) replace<Axis, -1, Distance>(room, fill);
      if constexpr (Distance <= Reach::high(Axis)) replace<Axis, 1, Distance>(room, fill);
    });
  }

 private:
  template <int Axis, int Side, int Distance, int Run>
  void replace(const Room<Run>& room, const T& fill) {
    constexpr int kPitch = pitch(Axis);
    constexpr int kOutwards = Side * kPitch;
    const bool inside = room.template has<Side * Distance>();
    for_each(Sequence<kSize / Reach::size(Axis)>{}, [&]<int Line>(Constant<Line>) {
      constexpr int kCentre =
          (Line / kPitch * Reach::size(Axis) - Reach::low(Axis)) * kPitch + Line % kPitch;
      T stand_in = fill;
      if constexpr (Read::rule(Axis) == kClamp) {
        stand_in = cells[kCentre + (Distance - 1) * kOutwards];
      } else if constexpr (Read::rule(Axis) == kMirror) {
        for_each(Sequence<Distance>{}, [&]<int Gap>(Constant<Gap>) {
          if (room.template has<Side * Gap>())
            stand_in = cells[kCentre + (2 * Gap + 1 - Distance) * kOutwards];
        });
      }
      T& cell = cells[kCentre + Distance * kOutwards];
      if (!inside) cell = stand_in;
    });
  }
};

}  // namespace headrace::kernels
