#include "emit/expr.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "graph/region.hpp"

namespace headrace::emit {
namespace {

/// In the order in which arithmetic converts them; anything else comes last.
int rank_of(const Type& type) {
  static const std::array order{kBool, kInt, kUnsigned, kLong, kUnsignedLong};
  return static_cast<int>(std::ranges::find(order, type) - order.begin());
}

Type common_type(const Expr& a, const Expr& b) {
  const Type& wider = rank_of(a.type()) < rank_of(b.type()) ? b.type() : a.type();
  return wider == kBool ? kInt : wider;
}

bool all_stable(const Exprs& parts) { return std::ranges::all_of(parts, &Expr::stable); }

Expr binary(const Type& type, const Expr& a, const char* sign, const Expr& b, Expr::Level level) {
  // Few readers know the order of the looser operators.
  const bool loose = level > Expr::kSum && level != Expr::kComparison;
  const auto tighter = static_cast<Expr::Level>(loose ? Expr::kUnary : level - 1);
  return {
      type,
      fmt::format("{} {} {}", a.text(level > Expr::kSum ? tighter : level), sign, b.text(tighter)),
      level, a.stable() && b.stable()};
}

template <class Fold>
Expr arithmetic(const Expr& a, const char* sign, const Expr& b, Expr::Level level, Fold fold) {
  if (a.constant() && b.constant())
    return cast(common_type(a, b), fold(*a.constant(), *b.constant()));
  return binary(common_type(a, b), a, sign, b, level);
}

template <class Fold>
Expr comparison(const Expr& a, const char* sign, const Expr& b, Fold fold) {
  if (a.constant() && b.constant()) return fold(*a.constant(), *b.constant());
  return binary(kBool, a, sign, b, Expr::kComparison);
}

/// Calls a template of one type.
Expr on_common_type(const Type& result, const char* function, Exprs arguments) {
  Type type = kInt;
  for (const Expr& argument : arguments) type = common_type(Expr(type, "_"), argument);
  for (Expr& argument : arguments) argument = cast(type, argument);
  return call(result.empty() ? type : result, function, arguments);
}

}  // namespace

std::string Expr::text() const {
  if (!base_.empty()) {
    if (addend_ == 0) return base_;
    return fmt::format("{} {} {}", base().text(kSum), addend_ < 0 ? '-' : '+', std::abs(addend_));
  }
  if (type_ == kBool) return addend_ != 0 ? "true" : "false";
  static constexpr std::array kSuffixes{"", "", "U", "L", "UL", ""};
  return fmt::format("{}{}", addend_, kSuffixes[rank_of(type_)]);
}

std::string Expr::text(Level level) const {
  const Level own = base_.empty() ? (addend_ < 0 ? kUnary : kAtom) : addend_ != 0 ? kSum : level_;
  return own > level ? '(' + text() + ')' : text();
}

bool Expr::is_simple() const {
  return std::ranges::all_of(base_, [](char c) { return std::isalnum(c) != 0 || c == '_'; });
}

Expr Expr::settled() const {
  Expr copy = *this;
  copy.stable_ = true;
  return copy;
}

Expr Expr::plus(std::int64_t addend, const Type& type) const {
  Expr sum = cast(type, *this);
  sum.addend_ += addend;
  return sum;
}

Expr operator+(const Expr& a, const Expr& b) {
  const Type type = common_type(a, b);
  if (b.constant()) return a.plus(b.addend_, type);
  if (a.constant()) return b.plus(a.addend_, type);
  // An unsigned term may wrap, so its constant has to stay with it.
  const auto is_wrapping = [&](const Expr& term) {
    return term.type_ == kUnsigned && type != kUnsigned;
  };
  if (is_wrapping(a) || is_wrapping(b)) return binary(type, a, "+", b, Expr::kSum);
  return binary(type, a.base(), "+", b.base(), Expr::kSum).plus(a.addend_ + b.addend_, type);
}

Expr operator-(const Expr& a, const Expr& b) {
  const Type type = common_type(a, b);
  if (b.constant()) return a.plus(-b.addend_, type);
  if (a.base_ == b.base_ && a.stable_) return cast(type, a.addend_ - b.addend_);
  if (a.is(0)) return {type, '-' + cast(type, b).text(Expr::kAtom), Expr::kUnary, b.stable_};
  return binary(type, a, "-", b, Expr::kSum);
}

Expr cast(const Type& type, const Expr& value) {
  if (value.type_ == type) return value;
  if (value.constant() && rank_of(type) <= rank_of(kUnsignedLong)) {
    Expr same = value;
    same.type_ = type;
    return same;
  }
  const bool keeps_addend = (type == kInt || type == kLong) && value.type_ != kUnsigned;
  const std::string inner = keeps_addend ? value.base_ : value.text();
  // As a statement, `void(name)` would declare the name.
  const bool one_word = type != "void" && type.find_first_of(" *") == std::string::npos;
  Expr result(type,
              one_word ? fmt::format("{}({})", type, inner)
                       : fmt::format("static_cast<{}>({})", type, inner),
              Expr::kAtom, value.stable_);
  result.addend_ = keeps_addend ? value.addend_ : 0;
  return result;
}

Expr operator*(const Expr& a, const Expr& b) {
  if (a.is(0) || b.is(0)) return cast(common_type(a, b), 0);
  if (a.is(1) || b.is(1)) return cast(common_type(a, b), a.is(1) ? b : a);
  return arithmetic(a, "*", b, Expr::kProduct, std::multiplies{});
}
Expr operator/(const Expr& a, const Expr& b) {
  return b.is(1) ? a : arithmetic(a, "/", b, Expr::kProduct, std::divides{});
}
Expr operator%(const Expr& a, const Expr& b) {
  return b.is(1) ? cast(a.type(), 0) : arithmetic(a, "%", b, Expr::kProduct, std::modulus{});
}
Expr operator<<(const Expr& a, const Expr& b) {
  return b.is(0) ? a : binary(a.type(), a, "<<", b, Expr::kShift);
}
Expr operator>>(const Expr& a, const Expr& b) {
  if (a.constant() && b.constant()) return cast(a.type(), *a.constant() >> *b.constant());
  return b.is(0) ? a : binary(a.type(), a, ">>", b, Expr::kShift);
}
Expr operator&(const Expr& a, const Expr& b) {
  return b.is(-1) ? a : arithmetic(a, "&", b, Expr::kBitwise, std::bit_and{});
}
Expr operator|(const Expr& a, const Expr& b) {
  return a.is(0) ? b : arithmetic(a, "|", b, Expr::kBitwise, std::bit_or{});
}
Expr operator^(const Expr& a, const Expr& b) {
  return arithmetic(a, "^", b, Expr::kBitwise, std::bit_xor{});
}

Expr operator<(const Expr& a, const Expr& b) { return comparison(a, "<", b, std::less{}); }
Expr operator<=(const Expr& a, const Expr& b) { return comparison(a, "<=", b, std::less_equal{}); }
Expr operator>(const Expr& a, const Expr& b) { return comparison(a, ">", b, std::greater{}); }
Expr operator>=(const Expr& a, const Expr& b) {
  return comparison(a, ">=", b, std::greater_equal{});
}
Expr operator==(const Expr& a, const Expr& b) { return comparison(a, "==", b, std::equal_to{}); }
Expr operator!=(const Expr& a, const Expr& b) {
  return comparison(a, "!=", b, std::not_equal_to{});
}

Expr operator!(const Expr& value) {
  if (value.constant()) return value.is(0);
  return {kBool, '!' + value.text(Expr::kAtom), Expr::kUnary, value.stable()};
}
Expr operator&&(const Expr& a, const Expr& b) {
  if (a.constant()) return a.is(0) ? a : b;
  if (b.constant()) return b.is(0) ? b : a;
  return binary(kBool, a, "&", b, Expr::kBitwise);
}
Expr operator||(const Expr& a, const Expr& b) {
  if (a.constant()) return a.is(0) ? b : a;
  if (b.constant()) return b.is(0) ? a : b;
  return binary(kBool, a, "|", b, Expr::kBitwise);
}

Expr select(const Expr& condition, const Expr& yes, const Expr& no) {
  if (condition.constant()) return condition.is(0) ? no : yes;
  if (yes.stable() && yes.text() == no.text()) return yes;
  // A choice between two structs in memory would keep them there.
  if (yes.type().starts_with("Type")) return call(yes.type(), "choose", {condition, yes, no});
  return {yes.type() == no.type() ? yes.type() : common_type(yes, no),
          fmt::format("{} ? {} : {}", condition.text(Expr::kBitwise), yes.text(Expr::kBitwise), no),
          Expr::kChoice, all_stable({condition, yes, no})};
}

Expr lesser(const Expr& a, const Expr& b) {
  if (const auto gap = (a - b).constant()) return cast(common_type(a, b), *gap < 0 ? a : b);
  return on_common_type({}, "lesser", {a, b});
}
Expr greater(const Expr& a, const Expr& b) {
  if (const auto gap = (a - b).constant()) return cast(common_type(a, b), *gap > 0 ? a : b);
  return on_common_type({}, "greater", {a, b});
}
Expr clamped(const Expr& value, const Expr& low, const Expr& high) {
  if (value.constant() && low.constant() && high.constant())
    return lesser(greater(value, low), high);
  return on_common_type({}, "clamped", {value, low, high});
}

Expr divide_up(const Expr& value, const Expr& divisor) { return (value + divisor - 1) / divisor; }

Expr floor_div(const Expr& value, const Expr& divisor) {
  const auto known = divisor.constant();
  if (known && value.constant()) return graph::floor_div(*value.constant(), *known);
  if (known && std::has_single_bit(static_cast<std::uint64_t>(*known)))
    return value >> std::countr_zero(static_cast<std::uint64_t>(*known));
  return call(kLong, "floor_div", {value, divisor});
}

Expr within(const Expr& index, const Expr& extent) {
  if (index.constant() && extent.constant()) return index >= 0 && index < extent;
  return on_common_type(kBool, "within", {index, extent});
}

Expr call(const Type& type, const std::string& function, const Exprs& arguments) {
  return {type, fmt::format("{}({})", function, fmt::join(arguments, ", ")), Expr::kAtom,
          all_stable(arguments)};
}
Expr effect(const Type& type, const std::string& function, const Exprs& arguments) {
  return {type, call(type, function, arguments).text(), Expr::kAtom, false};
}
Expr member(const Type& type, const Expr& object, const std::string& path) {
  return {type, object.text(Expr::kAtom) + path, Expr::kAtom, object.stable()};
}
Expr item(const Type& type, const Expr& array, const Expr& index) {
  return {type, fmt::format("{}[{}]", array.text(Expr::kAtom), index), Expr::kAtom,
          array.stable() && index.stable()};
}
Expr braced(const Type& type, const Exprs& items) {
  return {type, fmt::format("{{{}}}", fmt::join(items, ", ")), Expr::kAtom, all_stable(items)};
}
Expr address_of(const Expr& object) {
  return {object.type() + '*', '&' + object.text(Expr::kAtom), Expr::kUnary, object.stable()};
}

}  // namespace headrace::emit
