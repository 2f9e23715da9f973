// Handles to what a pipeline holds.
#pragma once

#include <concepts>
#include <cstdint>

#include <headrace/size.hpp>

namespace headrace {

namespace detail {

struct Handle {
  std::uint64_t pipeline = 0;  // 0 until assigned
  int index = 0;
};

Size extent_of(Handle field, int axis, int rank);
Size value_of(Handle param);

}  // namespace detail

/// An array that a pipeline reads or computes.
template <class T, int Rank>
class Field {
  static_assert(Rank >= 0 && Rank <= 4, "a field has 0 to 4 axes");

 public:
  using Element = T;
  static constexpr int kRank = Rank;

  Field() = default;
  explicit Field(detail::Handle handle) : handle_(handle) {}

  Size extent(int axis) const { return detail::extent_of(handle_, axis, Rank); }
  /// This field's extents, as the shape of a stage.
  detail::ExplicitShape<Rank> shape() const {
    detail::ExplicitShape<Rank> result;
    for (int axis = 0; axis < Rank; ++axis) result.extents.push_back(extent(axis));
    return result;
  }

 private:
  friend detail::Handle internals(const Field& field) { return field.handle_; }
  detail::Handle handle_;
};

/// A functor or an integer whose value is given per run.
template <class T>
class Param {
 public:
  explicit Param(detail::Handle handle) : handle_(handle) {}

  operator Size() const requires std::integral<T> { return detail::value_of(handle_); }

 private:
  friend detail::Handle internals(const Param& param) { return param.handle_; }
  detail::Handle handle_;
};

}  // namespace headrace
