// What a functor computes, as far as its text tells. Compiling it to find out would delay every
// first result.
#pragma once

#include <array>

#include "graph/types.hpp"

namespace headrace::usercode {

struct Operations {
  /// Of its definition, without the functions that it calls.
  double tokens = 0;
  struct Counts {
    /// Of a GPU, on 32-bit numbers.
    double instructions = 0;
    /// Divisions and roots. Each branches to a slow path, so no other element's work overlaps it.
    double branches = 0;
  };
  /// By the depth of the loops around them.
  std::array<Counts, 4> counts{};

  /// Of the deepest that compute anything.
  int loops() const;
  /// For one call, if its deepest loops run `turns` times in all.
  Counts in_all(double turns) const;
};

/// Nothing for a type that no registered header defines.
const Operations& operations_of(const graph::Type& functor);

}  // namespace headrace::usercode
