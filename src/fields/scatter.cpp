// A scatter is a formula that finds each value's bin, the sums of the bins, and a formula that
// combines those with the field.
#include <headrace/scatter.hpp>
#include <headrace/ufuncs.hpp>

#include "fields/formula_stage.hpp"
#include "formula/trace.hpp"
#include "graph/fail.hpp"
#include "graph/outside_index.hpp"

namespace headrace {
namespace {

using graph::OutsideIndex;

/// What a GPU has atomics for. Sums of floats are kept in doubles, as a reduction's are.
DType bin_type(ScatterOp op, DType type) {
  if (op != ScatterOp::sum)
    return detail::is_float(type)       ? formula::working_type(type)
           : detail::bytes_of(type) < 4 ? DType::int32
                                        : type;
  if (detail::is_inexact(type)) return promote_types(type, DType::float64);
  return detail::bytes_of(type) <= 4 ? DType::uint32 : DType::uint64;
}

detail::ReadSpec read_in_place(const AnyField& field) {
  return fields::pointwise_read(internals(field), field.rank());
}

/// `entry` gives a bin and a number for each element of the fields. The result has `bins` totals.
AnyField totals_by_bin(ScatterOp op, const AnyFormula& entry, const AnyFields& given,
                       const Size& bins, bool refuses_outside, detail::Origin origin) {
  std::vector<Bordered<>> arguments;
  for (const AnyField& field : given) arguments.push_back({field});
  const AnyFields parts = stencil(entry, arguments, "scatter.bins", origin);
  const detail::Type& total = formula::type_of(parts[1].dtype());
  const std::string spelling = graph::type_name(total);
  const auto spelt = [&](std::string_view opening, std::size_t size, std::size_t alignment) {
    return &graph::spelt_type(fmt::format("headrace::{}{}>", opening, spelling), size, alignment);
  };
  graph::Builder& builder = graph::Builder::of(internals(parts[0]), "scatter");
  const detail::Handle entries = builder.add_stage(
      {.functor_type = spelt("detail::Pack<long, ", 1, 1),
       .functor = {std::byte{0}},
       .result_type = spelt("detail::Totals<long, ", 8 + std::max<std::size_t>(total.size, 8), 8),
       .rank = parts[0].rank(),
       .reads = {read_in_place(parts[0]), read_in_place(parts[1])}},
      "scatter.entries");
  const char* name = op == ScatterOp::sum ? "Sum<" : op == ScatterOp::min ? "Min<" : "Max<";
  return AnyField(builder.add_scatter({spelt(name, 1, 1), {std::byte{0}}, &total, nullptr, nullptr},
                                      entries, bins, refuses_outside, origin));
}

/// In C order, or negative for an index that lies outside.
Expr bin_at(std::span<const Neighbours> indices, const AnyField& field) {
  Expr bin = std::int64_t{0};
  Expr fault = std::int64_t{0};
  Expr is_inside = true;
  for (int axis = 0; axis < field.rank(); ++axis) {
    const Expr& given = indices[axis];
    Expr index = given.astype(DType::int64);
    const Expr inside =
        index.astype(DType::uint64) < Expr(field.extent(axis)).astype(DType::uint64);
    bin = axis == 0 ? index : bin * Expr(field.extent(axis)) + index;
    if (given.dtype() == DType::uint64) {
      index = minimum(given, std::uint64_t{OutsideIndex::kFarthest}).astype(DType::int64);
    } else if (given.dtype() == DType::int64) {
      index = clip(index, -OutsideIndex::kFarthest, OutsideIndex::kFarthest);
    }
    const Expr own = OutsideIndex::bin_of(axis, index);
    fault = axis == 0 ? own : where(is_inside, own, fault);
    is_inside = axis == 0 ? inside : is_inside & inside;
  }
  return where(is_inside, bin, fault);
}

/// As NumPy's "same_kind", but signed integers may go to unsigned ones.
Expr number_for(const Expr& value, DType type, DType total) {
  const DType from = value.dtype();
  const bool loses = detail::is_complex(from)   ? !detail::is_complex(type)
                     : detail::is_float(from)   ? !detail::is_inexact(type)
                     : detail::is_integer(from) ? type == DType::boolean
                                                : false;
  if (loses) {
    fail("scatter: values of {} cannot go into a field of {}; convert one with astype",
         name_of(from), name_of(type));
  }
  const detail::Typing typing = internals(value).second.typing;
  if (typing.weak && formula::variation_of(value) == formula::Varies::never)
    formula::element_from(value, type, "the number that is scattered");
  return (detail::is_inexact(total) ? value : value.astype(type)).astype(total);
}

AnyField scatter_any(ScatterOp op, const AnyField& field, AnyFields given,
                     const detail::Operand& values, detail::Origin origin) {
  const int rank = field.rank();
  if (rank == 0) fail("scatter needs a field with an axis; for one total use sum, min or max");
  if (std::ssize(given) != rank) {
    fail("scatter: the field has {} axes, but {} indices are given; give one index an axis", rank,
         given.size());
  }
  for (const AnyField& index : given) {
    if (!detail::is_integer(index.dtype()))
      fail("scatter: an index is {}, not an integer; convert it with astype",
           name_of(index.dtype()));
  }
  const DType type = field.dtype();
  if (op != ScatterOp::sum && detail::is_complex(type))
    fail("scatter: complex numbers have no order; take abs or real");
  if (op == ScatterOp::sum && type == DType::boolean) op = ScatterOp::max;
  graph::Builder::of(internals(given[0]), "scatter").visible_field(internals(field), "scatter");

  const DType total = bin_type(op, type);
  const auto* number = std::get_if<Expr>(&values);
  if (number == nullptr) given.push_back(std::get<AnyField>(values));
  const auto entry = [&](std::span<const Neighbours> elements) {
    return std::vector{bin_at(elements, field),
                       number_for(number != nullptr ? *number : elements.back(), type, total)};
  };
  Size bins = field.extent(0);
  for (int axis = 1; axis < rank; ++axis) bins = bins * field.extent(axis);
  const AnyField totals = totals_by_bin(op, entry, given, bins, true, origin);

  const auto combine = [&](std::span<const Neighbours> elements) {
    Expr bin = index(0);
    for (int axis = 1; axis < rank; ++axis) bin = bin * Expr(field.extent(axis)) + index(axis);
    const Expr added = rank == 1 ? elements[1]() : elements[1].at(std::array{bin});
    const Expr own = elements[0].astype(total);
    if (op != ScatterOp::sum)
      return std::vector{
          (op == ScatterOp::min ? minimum(own, added) : maximum(own, added)).astype(type)};
    // An element that gets nothing keeps the sign of its zero.
    return std::vector{where(added == 0, own, own + added).astype(type)};
  };
  return stencil(combine, {{field}, {totals}}, "scatter.result", origin)[0];
}

void require_bin_numbers(const AnyField& field) {
  if (!detail::is_integer(field.dtype()) && field.dtype() != DType::boolean)
    fail("histogram: a field of {} needs a range", name_of(field.dtype()));
}

/// `fields` are the bins' numbers and their weights, which are 1 if there are none.
AnyField weights_by_bin(const AnyFields& fields, const Size& bins, DType type) {
  const auto entry = [&](std::span<const Neighbours> elements) {
    const Expr bin = elements[0].astype(DType::int64);
    const Expr inside = bin.astype(DType::uint64) < Expr(bins).astype(DType::uint64);
    const Expr weight = elements.size() > 1 ? elements[1]() : Expr(1);
    return std::vector{where(inside, bin, -1), weight.astype(bin_type(ScatterOp::sum, type))};
  };
  return totals_by_bin(ScatterOp::sum, entry, fields, bins, false, {}).astype(type);
}

}  // namespace

AnyField scatter(ScatterOp op, const AnyField& field, const AnyFields& indices,
                 const AnyField& values, detail::Origin origin) {
  return scatter_any(op, field, indices, values, origin);
}

AnyField scatter(ScatterOp op, const AnyField& field, const AnyFields& indices, const Expr& value,
                 detail::Origin origin) {
  return scatter_any(op, field, indices, value, origin);
}

AnyField bincount(const AnyField& field, const Size& bins) {
  require_bin_numbers(field);
  // A histogram clears and adds up a row of bins for each share, so it suits only a few bins.
  constexpr std::int64_t kFewBins = 8192;
  if (graph::constant_value(*internals(bins)).value_or(kFewBins + 1) > kFewBins)
    return weights_by_bin({field}, bins, DType::int64);
  return AnyField(graph::Builder::of(internals(field), "histogram")
                      .add_histogram(internals(field), bins, nullptr));
}

AnyField bincount(const AnyField& field, const Size& bins, const AnyField& weights) {
  require_bin_numbers(field);
  const DType given = weights.dtype();
  const DType type = detail::is_inexact(given)    ? given
                     : detail::is_unsigned(given) ? DType::uint64
                                                  : DType::int64;
  return weights_by_bin({field, weights}, bins, type);
}

AnyField detail::sum_by_bin(const AnyField& field, const Bin& bins, const AnyField& weights) {
  if (is_complex(field.dtype())) fail("histogram: complex numbers have no order; take abs or real");
  const AnyField numbers(graph::Builder::of(internals(field), "histogram")
                             .add_stage({.functor_type = &type_of<Bin>(),
                                         .functor = to_bytes(checked_bin(bins)),
                                         .result_type = &type_of<int>(),
                                         .rank = field.rank(),
                                         .reads = {read_in_place(field)}}));
  return bincount(numbers, Size(bins.bins), weights);
}

AnyField Pipeline::histogram(const AnyField& field, const Size& bins, const AnyField& weights) {
  builder_->visible_field(internals(field), "histogram");
  return bincount(field, bins, weights);
}

AnyField Pipeline::histogram(const AnyField& field, int bins, double low, double high,
                             const AnyField& weights, Outliers outliers) {
  builder_->visible_field(internals(field), "histogram");
  return detail::sum_by_bin(field, detail::Bin{low, high, bins, outliers}, weights);
}

}  // namespace headrace
