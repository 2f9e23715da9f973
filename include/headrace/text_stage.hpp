// A stage from C++ text, for loops that are too long to be written out as a formula.
#pragma once

#include <string>
#include <vector>

#include <headrace/any_field.hpp>

namespace headrace {

struct StageText {
  /// Statements that read `a(dy, dx)`, of type `T`, and set `out[0]` to `out[run - 1]`, of type
  /// `Result`.
  std::string body;
  DType result;
  /// One call gives so many neighbouring elements along `axis`. Offsets count from the first.
  int run = 1;
  int axis = 0;
};

/// `window` has the offsets that one element needs, by axis.
AnyField text_stage(const StageText& text, const Bordered<>& field, std::vector<Bounds> window,
                    const std::string& name);

}  // namespace headrace
