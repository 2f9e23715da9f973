#include "text/members.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "graph/fail.hpp"

namespace headrace::text {
namespace {

template <class Real>
Reals widened(const Bytes& bytes) {
  std::vector<Real> items(bytes.size() / sizeof(Real));
  std::memcpy(items.data(), bytes.data(), bytes.size());
  return {items.begin(), items.end()};
}

/// None for a type that cannot be narrowed by an assignment.
Reals reals_of(const Element& element, const Data& data) {
  if (const Reals* reals = std::get_if<Reals>(&data)) return *reals;
  const auto& bytes = std::get<Bytes>(data);
  if (element.name == "float32" || element.name == "complex64") return widened<float>(bytes);
  if (element.name == "float64" || element.name == "complex128") return widened<double>(bytes);
  if (!element.is_integer()) return {};
  const auto integer = value_from(element, bytes).integer;
  // The largest are rounded down, so that they stay within their own type.
  return {integer ? std::min(static_cast<double>(*integer), std::nextafter(0x1p63, 0)) : 0x1p63};
}

}  // namespace

StructMembers::StructMembers(const Code& code) : type_(code.text) {
  for (const usercode::EmbeddedFile& file : code.header) structs_.survey(usercode::lex(file.text));
}

const Element* StructMembers::scalar_of(std::string_view member) const {
  const std::string type = structs_.scalar_of_member(type_, member);
  const usercode::Tokens words = usercode::lex(type).code;
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  for (const auto& [word, name] : {std::pair{"float", "float32"},
                                   {"double", "float64"},
                                   {"half", "float16"},
                                   {"bfloat16", "bfloat16"},
                                   {"bool", "bool"},
                                   {"size_t", "uint64"},
                                   {"ptrdiff_t", "int64"}}) {
    if (!words.empty() && words.back() == word) return &number(name);
  }
  for (const auto& [word, bits] :
       {std::pair{"char", 8}, {"short", 16}, {"long", 64}, {"int", 32}, {"unsigned", 32}}) {
    if (has(fmt::format("uint{}_t", bits)) || (has(word) && has("unsigned")))
      return &number(fmt::format("uint{}", bits));
    if (has(fmt::format("int{}_t", bits)) || has(word)) return &number(fmt::format("int{}", bits));
  }
  return nullptr;
}

void require_fit(const Element& element, const Data& data, const Element* scalar,
                 std::string_view parameter) {
  const std::string what = fmt::format("parameter '{}'", parameter);
  if (scalar == nullptr) {
    if (const Reals* reals = std::get_if<Reals>(&data)) rounded(*reals, number("float32"), what);
  } else if (!scalar->is_integer()) {
    rounded(reals_of(element, data), *scalar, what);
  } else if (scalar->kind != Element::Kind::boolean) {
    const bool is_signed = scalar->kind == Element::Kind::signed_integer;
    const double end = std::ldexp(is_signed ? 0.5 : 1, 8 * static_cast<int>(scalar->type.size));
    for (const double value : reals_of(element, data)) {
      if (value != std::trunc(value) || value >= end || value < (is_signed ? -end : 0))
        fail("{} is {}, which its member of {} cannot hold", what, value, scalar->name);
    }
  }
}

}  // namespace headrace::text
