// Fields of a shape that no other field has, and checks of a run's sizes and values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <headrace/any_field.hpp>

namespace headrace {

/// A field of `value`'s type, in the pipeline of `beside`. As an argument that a stencil does not
/// read, it gives the stencil its shape and costs nothing.
AnyField full(const AnyField& beside, const std::vector<Size>& shape, const Expr& value);

/// Makes a run of the pipeline of `beside` throw "`what` is 12; the limit is 10" before it starts.
void require_at_most(const AnyField& beside, const Size& size, std::int64_t most, std::string what);

/// The real field `value`. A run that needs it throws `message` if `condition` is false anywhere.
AnyField require(const AnyField& value, const AnyField& condition, std::string message);

}  // namespace headrace
