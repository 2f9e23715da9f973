// What the text of a chunked loop is given: its indices, and arrays that take the host's indices.
#pragma once

#include "flow/kernels/loop_arguments.hpp"

namespace headrace::kernels {

/// The indices of the iteration that has this place in C order.
template <class Unsigned, int Count>
void find_iteration(const LoopSpace& space, Unsigned place, Index (&at)[Count]) {
  for (int level = Count - 1; level > 0; --level) {
    const auto count = static_cast<Unsigned>(space.count[level]);
    at[level] = space.begin[level] + static_cast<Index>(place % count);
    place /= count;
  }
  at[0] = space.begin[0] + static_cast<Index>(place);
}

/// `index` modulo `period`. It is seldom outside, and then seldom far.
inline Index wrapped_index(Index index, Index period) {
  if (index < 0) index += period;
  if (index >= period) index -= period;
  return index >= 0 && index < period ? index : index - floor_div(index, period) * period;
}

/// `Axis` is the split one, or `kNone`. A `Guard` may give another address for an access.
template <class T, int Rank, int Axis, bool Periodic, class Guard>
class GlobalArray {
 public:
  GlobalArray(const LoopPort& port, const Guard& guard) : port_(port), guard_(guard) {}

  Index extent(int axis) const { return axis == Axis ? port_.period : port_.held[axis]; }

  template <class... Int>
  T& operator()(Int... index) const {
    static_assert(sizeof...(Int) == Rank, "give an array one index for each of its axes");
    return element({static_cast<Index>(index)...});
  }

  T& operator[](Index place) const {
    if constexpr (Axis <= 0) {
      Index row = 1;
      for (int axis = 1; axis < Rank; ++axis) row *= port_.held[axis];
      if (guard_.template admits<Rank, Axis, Periodic>(port_, place, row)) {
        const Index own = place - port_.first * row;
        return static_cast<T*>(port_.data)[Periodic ? wrapped_index(own, port_.period * row) : own];
      }
    }
    Index at[kLoopAxes]{};
    for (int axis = Rank - 1; axis > 0; --axis) {
      const Index count = greater(extent(axis), Index{1});
      const Index rest = floor_div(place, count);
      at[axis] = place - rest * count;
      place = rest;
    }
    at[0] = place;
    return element(at);
  }

 private:
  T& element(const Index (&at)[kLoopAxes]) const {
    if constexpr (Guard::kChecks) {
      if (void* spare = guard_.template check<Rank, Axis, Periodic>(port_, at))
        return *static_cast<T*>(spare);
    }
    Index place = 0;
    for (int axis = 0; axis < Rank; ++axis) {
      Index own = axis == Axis ? at[axis] - port_.first : at[axis];
      if (Periodic && axis == Axis) own = wrapped_index(own, port_.period);
      place = place * port_.held[axis] + own;
    }
    return static_cast<T*>(port_.data)[place];
  }

  const LoopPort& port_;
  Guard guard_;
};

/// Any non-zero byte is true. An element that may be written is mended in place, others in a copy.
template <class Global, int... Bool>
class BoolArray : public Global {
 public:
  using Global::Global;

  decltype(auto) operator()(auto... index) const { return mended(Global::operator()(index...)); }
  decltype(auto) operator[](Index place) const { return mended(Global::operator[](place)); }

 private:
  template <class T>
  static T mended(const T& element) {
    return with_bools<T, Bool...>(reinterpret_cast<const Bytes<sizeof(T), alignof(T)>&>(element));
  }
  template <class T>
  static T& mended(T& element) {
    auto* bytes = reinterpret_cast<unsigned char*>(&element);
    ((bytes[Bool] > 1 ? bytes[Bool] = 1 : 0), ...);
    return element;
  }
};

/// One reduction, as one thread sees it.
template <class Operator, class T>
struct LoopShare {
  const Operator& combine;
  T& own;
  const LoopPort& total_port;
  const LoopPort& shares_port;

  /// Takes every `stride`th of the shares that the launch before has left.
  void gather(Index first, Index stride, Index count) const {
    for (Index block = first; block < count; block += stride)
      own = combine(own, static_cast<const T*>(shares_port.data)[block]);
  }
  /// For one thread of a block, when `own` stands for all of it.
  void hand_in(const LoopSpace& space, Index block) const {
    T* total = static_cast<T*>(total_port.data);
    if (space.shares > 0) {
      *total = combine(*total, own);
    } else {
      static_cast<T*>(shares_port.data)[block] = own;
    }
  }
};

struct NoGuard {
  static constexpr bool kChecks = false;

  template <int Rank, int Axis, bool Periodic>
  bool admits(const LoopPort& /*port*/, Index /*place*/, Index /*row*/) const {
    return true;
  }
};

/// Checks one array in one iteration. With `IndicesWrap`, a periodic index may pass either end.
template <class Processor, bool IndicesWrap>
struct ShadowGuard {
  static constexpr bool kChecks = true;

  int array;
  Index iteration;
  const LoopPort& error_flag_port;
  const Processor& processor;

  /// Settles most places in C order without the divisions that `check` needs.
  template <int Rank, int Axis, bool Periodic>
  bool admits(const LoopPort& port, Index place, Index row) const {
    for (int axis = 1; axis < Rank; ++axis) {
      if (port.begin[axis] != 0 || port.end[axis] != port.held[axis]) return false;
    }
    if (place < port.begin[0] * row || place >= port.end[0] * row) return false;
    if (Axis == kNone) return true;
    Index within = place - (iteration + port.low) * row;
    if (Periodic) within = wrapped_index(within, port.period * row);
    return within >= 0 && within < (port.high - port.low + 1) * row;
  }

  template <int Rank, int Axis, bool Periodic>
  void* check(const LoopPort& port, const Index (&at)[kLoopAxes]) const {
    if (Rank == 0 && at[0] != 0) return report({array, 0, false, at[0]});
    for (int axis = 0; axis < Rank; ++axis) {
      const bool wraps = Periodic && axis == Axis;
      const Index index = wraps && IndicesWrap ? wrapped_index(at[axis], port.period) : at[axis];
      if (index < port.begin[axis] || index >= port.end[axis])
        return report({array, axis, false, index});
      if (axis != Axis) continue;
      Index within = index - iteration - port.low;
      if (wraps) within = wrapped_index(within, port.period);
      if (within < 0 || within > port.high - port.low)
        return report({array, axis, true, at[axis] - iteration});
    }
    return nullptr;
  }

  // The processor ends the thread's work if it can: with a made-up element, a body might never end.
  void* report(const LoopFault& fault) const {
    auto* error_flag = static_cast<LoopErrorFlag*>(error_flag_port.data);
    processor.raise(&error_flag->fault, fault.packed());
    return error_flag->spare;
  }
};

}  // namespace headrace::kernels
