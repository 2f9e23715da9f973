// Loops, as text, over windows that are too large to be written out.
#pragma once

#include <string>
#include <string_view>

#include "filters/window.hpp"

namespace headrace::filters {

/// A loop that runs `statement` for each tap, in order. There `tap` is its number, and `v(shift)`
/// the element that lies `shift` beyond it along `axis`.
std::string for_each_tap(const Taps& taps, int rank, std::string_view statement, int axis = 0);

/// In C++, with `T` and `Result` as in a `StageText`.
struct Fold {
  DType result;
  std::string first;
  /// From `total`, an element `x` and its tap's `weight`, which is a `Result`.
  std::string next;
};

/// Takes the taps in any order.
AnyField folded(const Bordered<>& field, Taps taps, const Fold& fold, const std::string& name);

}  // namespace headrace::filters
