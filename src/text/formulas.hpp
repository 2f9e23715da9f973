// What a binding needs to give formulas and operations on fields to a `text::Pipeline`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <headrace/any_field.hpp>
#include <headrace/program.hpp>

#include "text/pipeline.hpp"
#include "text/program.hpp"

namespace headrace::text {

/// Throws unless it is a number.
DType dtype_of(const Element& element);
const Element& element_of(DType dtype);

/// Reals that have no precision of their own are weak.
Expr expr_of(const Param& param);

/// A formula whose variables are of this pipeline, in the form that `add_stencil` takes.
std::string stored_formula(const Pipeline& pipeline, const formula::Formula& formula);
/// The result of one that reads no field.
Expr stored_number(const Pipeline& pipeline, std::string_view stored);
Fields add_stencil(Pipeline& pipeline, std::string_view stored,
                   const std::vector<Bordered<>>& arguments, const std::string& name);

/// What a number that is the same for a whole run would be in one.
struct Foreseen {
  std::complex<double> real;
  std::int64_t integer = 0;
  /// On which it depends.
  std::vector<std::string> params{};
  bool uses_extents = false;
};
/// The shapes have no batch axis.
Foreseen foresee(const Pipeline& pipeline, const Expr& number, const Shapes& inputs,
                 const Values& params);

}  // namespace headrace::text
