// Turns reductions and scans into plain data, plus host functions for the interpreter.
#pragma once

#include <concepts>
#include <cstring>
#include <utility>
#include <vector>

#include <headrace/detail/stage.hpp>
#include <headrace/operators.hpp>

namespace headrace::detail {

template <int... Axis>
struct Axes {};

template <class Op>
using AccumulatorOf = std::remove_cvref_t<decltype(std::declval<const Op&>().identity())>;

/// Folds `element` into `sum`, the total of a line so far, and stores that in `total`. With no
/// element, `sum` starts at `total`, or at the identity if `fresh`. It may take `kMostWidening`
/// times the bytes of a total.
using Accumulate = void (*)(const void* op, void* sum, void* total, const void* element,
                            bool fresh);
inline constexpr int kMostWidening = 4;

template <class Op, class Element>
void accumulate(const void* op_bytes, void* sum, void* total, const void* element, bool fresh) {
  using Total = AccumulatorOf<Op>;
  const auto op = Folding::running(from_bytes<Op>(op_bytes));
  using Running = AccumulatorOf<decltype(op)>;
  const Running result =
      element != nullptr
          ? op(from_bytes<Running>(sum),
               static_cast<Running>(Folding::as_total<Total>(from_bytes<Element>(element))))
      : fresh ? op.identity()
              : static_cast<Running>(from_bytes<Total>(total));
  const auto rounded = static_cast<Total>(result);
  std::memcpy(sum, static_cast<const void*>(&result), sizeof(result));
  std::memcpy(total, static_cast<const void*>(&rounded), sizeof(rounded));
}

struct OperatorSpec {
  const Type* type;
  std::vector<std::byte> bytes;
  const Type* total_type;
  Accumulate add_element;
  Accumulate add_total;

  template <class Element, class Op>
  static OperatorSpec of(const Op& op) {
    using Total = AccumulatorOf<Op>;
    return {&type_of<Op>(), to_bytes(op), &type_of<Total>(), &accumulate<Op, Element>,
            &accumulate<Op, Total>};
  }
};

template <class Test>
struct Until {
  Test test;
  Size every;
  Size max_steps;
};

}  // namespace headrace::detail
