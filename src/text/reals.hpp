// Real numbers from a language whose floats are doubles, and how they become elements.
#pragma once

#include <cstddef>
#include <string_view>
#include <variant>
#include <vector>

#include "text/element.hpp"

namespace headrace::text {

using Bytes = std::vector<std::byte>;
/// In C order. A complex number is two.
using Reals = std::vector<double>;
/// An element's own bytes, or numbers that are still to be rounded to it.
using Data = std::variant<Bytes, Reals>;

/// As items of a real or complex type. Refuses a number that would become 0 or infinite, and calls
/// it `what`.
Bytes rounded(const Reals& reals, const Element& scalar, std::string_view what);

detail::Value value_of(const Element& element, const Data& data, std::string_view parameter);

/// Whether a float64 or a complex128 is anywhere within.
bool holds_doubles(const Element& element);
/// Skips those that are null.
bool holds_doubles(const Members& members);
/// Of a real or complex number, or an array of them.
const Element& with_doubles(const Element& element);

}  // namespace headrace::text
