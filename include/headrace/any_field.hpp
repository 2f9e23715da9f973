// Fields whose type and rank are known at run time, with NumPy's indexing and reductions.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <headrace/expr.hpp>
#include <headrace/pipeline.hpp>

namespace headrace {

/// Python's `begin:end:step`. A negative index counts from the end.
struct Range {
  std::optional<Size> begin{};
  std::optional<Size> end{};
  std::int64_t step = 1;
};

/// A further axis, of one element.
struct NewAxis {};

/// One entry of a subscript. A `Size` picks one index, and the axis is lost.
using Subscript = std::variant<Size, Range, NewAxis>;

struct Reduction {
  /// With none, all. A negative one counts from the last.
  std::vector<int> axes{};
  /// They stay, with one element each.
  bool keepdims = false;
  /// Of the accumulator and the result, instead of NumPy's choice.
  std::optional<DType> dtype{};
};

/// A field of numbers. Each operation adds stages to the pipeline that made it.
class AnyField {
 public:
  template <detail::Numeric T, int Rank>
  AnyField(Field<T, Rank> field) : AnyField(internals(field)) {}
  /// Throws unless its elements are numbers.
  explicit AnyField(detail::Handle handle);

  DType dtype() const { return dtype_; }
  int rank() const { return rank_; }
  Size extent(int axis) const { return detail::extent_of(handle_, axis, rank_); }
  std::vector<Size> extents() const;

  /// For a functor's read. Throws unless that is what it is.
  template <detail::Numeric T, int Rank>
  Field<T, Rank> as() const {
    require(kDTypeOf<T>, Rank);
    return Field<T, Rank>(handle_);
  }
  AnyField astype(DType dtype) const;

  /// NumPy's basic indexing, from the first axis. An index beyond its axis makes the run throw.
  AnyField operator[](const std::vector<Subscript>& subscripts) const;
  /// In a loop: the slice of the first axis that has the step's number.
  AnyField operator[](detail::StepRead step) const;
  /// Axis i of the result is `axes[i]`. With none, they are reversed.
  AnyField transpose(const std::vector<int>& axes = {}) const;

  AnyField sum(const Reduction& reduction = {}) const;
  AnyField mean(const Reduction& reduction = {}) const;
  AnyField min(const Reduction& reduction = {}) const;
  AnyField max(const Reduction& reduction = {}) const;
  AnyField cumsum(int axis, std::optional<DType> dtype = {}) const;

 private:
  void require(DType dtype, int rank) const;

  friend detail::Handle internals(const AnyField& field) { return field.handle_; }
  detail::Handle handle_;
  DType dtype_;
  int rank_;
};
using AnyFields = std::vector<AnyField>;

/// A stencil's argument, with an edge rule of its own.
template <class F = AnyField>
struct Bordered {
  F field;
  Edges edges = Edge::clamp;
  /// The constant beyond an `Edge::constant` border.
  Expr fill = 0;
};
template <class F>
Bordered<F> bordered(F field, Edges edges, Expr fill = 0) {
  return {field, std::move(edges), std::move(fill)};
}

using AnyFormula = std::function<std::vector<Expr>(std::span<const Neighbours>)>;

/// As `Pipeline::stencil`, for any number of fields. Plans and messages know it by `name`.
AnyFields stencil(const AnyFormula& formula, const std::vector<Bordered<>>& fields,
                  const std::string& name = "stencil", detail::Origin origin = {});

using AnyBody = std::function<AnyFields(const AnyFields&)>;

/// As `Pipeline::iterate`, for any number of fields.
AnyFields iterate(const Size& steps, const AnyFields& fields, const AnyBody& body);

namespace detail {

using Operand = std::variant<AnyField, Expr>;

/// Pointwise, with broadcasting. At least one operand is a field.
AnyField apply(Ufunc ufunc, std::span<const Operand> operands);

/// The results end with the number of steps taken.
AnyFields iterate_until(const Until<std::function<AnyField(const AnyFields&)>>& stop,
                        const AnyFields& fields, const AnyBody& body);

}  // namespace detail

/// The test takes all the fields as one argument.
template <class Test>
std::pair<AnyFields, Field<std::int64_t, 0>> iterate(const detail::Until<Test>& stop,
                                                     const AnyFields& fields, const AnyBody& body) {
  AnyFields results = detail::iterate_until({stop.test, stop.every, stop.max_steps}, fields, body);
  const auto steps = results.back().as<std::int64_t, 0>();
  results.pop_back();
  return {results, steps};
}

}  // namespace headrace
