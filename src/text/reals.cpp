#include "text/reals.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <headrace/numbers.hpp>

#include "graph/fail.hpp"

namespace headrace::text {
namespace {

template <class Real>
Bytes rounded_to(const Reals& reals, const Element& scalar, std::string_view what) {
  Bytes bytes(reals.size() * sizeof(Real));
  for (std::size_t index = 0; index < reals.size(); ++index) {
    const double given = reals[index];
    const auto item = static_cast<Real>(given);
    const auto kept = static_cast<double>(item);
    if ((kept == 0 && given != 0) || (std::isinf(kept) && std::isfinite(given))) {
      fail("{} {} {}, which would become {} in {}", what, reals.size() == 1 ? "is" : "holds", given,
           kept == 0 ? "0" : "infinite", scalar.name);
    }
    std::memcpy(&bytes[index * sizeof(Real)], &item, sizeof(Real));
  }
  return bytes;
}

}  // namespace

Bytes rounded(const Reals& reals, const Element& scalar, std::string_view what) {
  if (scalar.kind != Element::Kind::real && scalar.kind != Element::Kind::complex)
    fail("{} is real, but its type is {}", what, scalar.name);
  if (holds_doubles(scalar)) return rounded_to<double>(reals, scalar, what);
  if (scalar.name == "float16") return rounded_to<half>(reals, scalar, what);
  if (scalar.name == "bfloat16") return rounded_to<bfloat16>(reals, scalar, what);
  return rounded_to<float>(reals, scalar, what);
}

detail::Value value_of(const Element& element, const Data& data, std::string_view parameter) {
  if (const Bytes* bytes = std::get_if<Bytes>(&data)) return value_from(element, *bytes);
  return value_from(element, rounded(std::get<Reals>(data), element.scalar(),
                                     fmt::format("parameter '{}'", parameter)));
}

bool holds_doubles(const Element& element) {
  const Element& scalar = element.scalar();
  return scalar.name == "float64" || scalar.name == "complex128" || holds_doubles(scalar.members);
}

bool holds_doubles(const Members& members) {
  return std::ranges::any_of(members, [](const auto& member) {
    return member.second != nullptr && holds_doubles(*member.second);
  });
}

const Element& with_doubles(const Element& element) {
  if (element.component != nullptr)
    return array_of(with_doubles(*element.component), element.axes().front());
  return number(element.kind == Element::Kind::complex ? "complex128" : "float64");
}

}  // namespace headrace::text
