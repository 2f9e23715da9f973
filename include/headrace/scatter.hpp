// Sums, minima and maxima at computed places.
#pragma once

#include <headrace/any_field.hpp>

namespace headrace {

enum class ScatterOp { sum, min, max };

/// A copy of `field`, in which each of `values` is combined with the element at its indices.
/// `indices` has an integer field for each axis of `field`. They are broadcast against each other
/// and `values`, which may be a number. An index outside the field makes the run throw.
AnyField scatter(ScatterOp op, const AnyField& field, const AnyFields& indices,
                 const AnyField& values, detail::Origin origin = detail::Origin::here());
AnyField scatter(ScatterOp op, const AnyField& field, const AnyFields& indices, const Expr& value,
                 detail::Origin origin = detail::Origin::here());

/// How often each integer from 0 to `bins - 1` is in `field`, as int64. Others are left out.
AnyField bincount(const AnyField& field, const Size& bins);
/// The sum of `weights` for each, in the type of `AnyField::sum`.
AnyField bincount(const AnyField& field, const Size& bins, const AnyField& weights);

namespace detail {

/// The same for equal bins over a range.
AnyField sum_by_bin(const AnyField& field, const Bin& bins, const AnyField& weights);

}  // namespace detail

}  // namespace headrace
