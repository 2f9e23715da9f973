#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <vector>

#include "codegen/source.hpp"
#include "plan/machine.hpp"

namespace headrace::flow {

/// All that the kernel of a chunked loop's text depends on. Names are identifiers.
struct LoopSignature {
  struct Value {
    std::string name;
    std::string type;
    std::size_t size;
    std::size_t alignment;

    auto operator<=>(const Value&) const = default;
  };
  struct Array {
    Value element;
    int rank;
    int axis;  // -1 if it is not split
    bool periodic;
    bool written;
    bool checked;
    /// The bytes of an element that are bools.
    std::vector<int> bools;

    auto operator<=>(const Array&) const = default;
  };
  struct Reduction {
    Value total;
    Value combine;

    auto operator<=>(const Reduction&) const = default;
  };

  std::vector<std::string> indices;
  std::vector<Array> arrays;
  std::vector<Value> values;
  std::vector<Reduction> reductions;
  std::string declarations;
  std::string body;
  bool exact;
  /// Those of a periodic axis may pass either end.
  bool indices_wrap;

  auto operator<=>(const LoopSignature&) const = default;
};

/// The headers of flow/kernels/, with those of codegen/kernels/.
const std::vector<codegen::SourceFile>& loop_headers();

/// The kernel's argument is a struct, aligned to 16 bytes, of a `kernels::LoopSpace`, a
/// `kernels::LoopPort` for each array, each reduction's total, each reduction's shares and the
/// guards' error flag, then the values, and the reductions' operators.
codegen::Source generate_loop(const LoopSignature& loop, plan::Target target);

}  // namespace headrace::flow
