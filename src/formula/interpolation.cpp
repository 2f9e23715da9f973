#include "formula/interpolation.hpp"

#include <vector>

#include "formula/b_spline.hpp"
#include "formula/faults.hpp"

namespace headrace::formula {
namespace {

class Interpolation {
 public:
  Interpolation(const Node& gather, std::span<const SampledAxis> axes, int order, DType type)
      : graph_(*axes[0].coordinate.graph),
        gather_(gather),
        type_(type),
        is_valid_(constant(graph_, DType::boolean, {1})),
        fault_(constant(graph_, DType::int32, {})) {
    for (const SampledAxis& axis : axes) add(axis, order);
  }

  Value value() { return required(sum_along(0), is_valid_, fault_); }

 private:
  struct Taps {
    Value first;
    /// None for a single tap.
    std::vector<Value> weights;
  };

  void add(const SampledAxis& axis, int order) {
    Value coordinate = axis.coordinate;
    const bool is_real = is_float(coordinate.type());
    if (is_real) expect(equals(coordinate, coordinate), Fault::nan_coordinate);
    if (!axis.reach && !holds_all(DType::int32, coordinate.type()))
      coordinate = limited(coordinate, axis.repeats);

    const Value whole = is_real ? call(detail::Ufunc::floor, coordinate) : coordinate;
    Value first = whole.to(DType::int32);
    std::vector<Value> weights;
    if (is_real && order == 0) first = first + (coordinate - whole >= 0.5).to(DType::int32);
    if (is_real && order > 0) {
      const DType wide = promote_types(whole.type(), type_);
      weights = weights_at((coordinate.to(wide) - whole.to(wide)).to(type_), order);
    }
    if (axis.reach) {
      // A wide integer must not wrap into the window.
      if (!is_real) expect(equals(first.to(whole.type()), whole), Fault::beyond_reach);
      first = within_reach(first, *axis.reach);
    } else if (axis.padding > 0) {
      first = lesser(first, first.like(kLongestSampledAxis)) + axis.padding;
    }
    taps_.push_back({first + (is_real ? support_of(order).low : 0), weights});
  }

  /// Within what an index holds.
  Value limited(Value coordinate, bool repeats) {
    const Value high = coordinate.like(kLongestSampledAxis);
    const Value low = coordinate.like(-kLongestSampledAxis);
    if (!repeats) return lesser(larger(coordinate, low), high);
    expect((coordinate >= low) & (coordinate <= high), Fault::far_coordinate);
    return coordinate;
  }

  /// The offset from the element. In this form a compiler sees that it stays in the window.
  Value within_reach(Value index, Bounds reach) {
    const Value own = leaf(graph_, Opcode::index, DType::int64, static_cast<int>(taps_.size()));
    const Value cell = (index - own.to(DType::int32) - reach.low).to(DType::uint32);
    const Value last = cell.like(reach.high - reach.low);
    expect(cell <= last, Fault::beyond_reach);
    return lesser(cell, last).to(DType::int32) + reach.low;
  }

  /// The first fault is the one that is told.
  void expect(Value condition, Fault fault) {
    if (condition.is(1)) return;
    const int number = number_of(fault, static_cast<int>(taps_.size()));
    fault_ = select(is_valid_, fault_.like(number), fault_);
    is_valid_ = is_valid_.is(1) ? condition : is_valid_ & condition;
  }

  Value sum_along(std::size_t axis) {
    if (axis == taps_.size()) return Value{&graph_, graph_.add(gather_)}.to(type_);
    const auto& [first, weights] = taps_[axis];
    const auto tap = [&, first = first](int number) {
      gather_.operands[axis] = (first + number).id;
      return sum_along(axis + 1);
    };
    if (weights.empty()) return tap(0);
    Value sum = weights[0] * tap(0);
    for (int number = 1; number < std::ssize(weights); ++number)
      sum = sum + weights[number] * tap(number);
    return sum;
  }

  Graph& graph_;
  Node gather_;
  DType type_;
  Value is_valid_;
  Value fault_;
  std::vector<Taps> taps_;
};

}  // namespace

Bounds support_of(int order) { return {-(order / 2), (order + 1) / 2}; }

Value interpolated(const Node& gather, std::span<const SampledAxis> axes, int order, DType type) {
  return Interpolation(gather, axes, order, type).value();
}

}  // namespace headrace::formula
