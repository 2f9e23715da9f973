// A typed expression of kernel source. Constants fold, so what the host knows is never printed.
#pragma once

#include <fmt/format.h>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace headrace::emit {

/// As C++ spells it.
using Type = std::string;
inline const Type kBool = "bool";
inline const Type kInt = "int";
inline const Type kUnsigned = "unsigned";
inline const Type kLong = "long";
inline const Type kUnsignedLong = "unsigned long";
inline const Type kAddress = "char*";

class Expr {
 public:
  /// How tightly the outermost operator binds.
  enum Level { kAtom, kUnary, kProduct, kSum, kShift, kComparison, kBitwise, kChoice };

  Expr() = default;
  template <std::integral T>
  Expr(T value)
      : type_(std::same_as<T, bool>                                  ? kBool
              : std::in_range<int>(static_cast<std::int64_t>(value)) ? kInt
                                                                     : kLong),
        addend_(static_cast<std::int64_t>(value)) {}
  /// `stable`: the same text has the same value wherever it is in scope.
  Expr(Type type, std::string text, Level level = kAtom, bool stable = true)
      : type_(std::move(type)), base_(std::move(text)), level_(level), stable_(stable) {}

  const Type& type() const { return type_; }
  std::string text() const;
  /// In parentheses, if it binds more loosely than `level`.
  std::string text(Level level) const;
  std::optional<std::int64_t> constant() const {
    return base_.empty() ? std::optional(addend_) : std::nullopt;
  }
  bool is(std::int64_t value) const { return constant() == value; }
  bool stable() const { return stable_; }
  /// A constant, or a name plus a constant.
  bool is_simple() const;
  /// For a variable that is not assigned again.
  Expr settled() const;

  friend Expr operator+(const Expr& a, const Expr& b);
  friend Expr operator-(const Expr& a, const Expr& b);
  friend Expr cast(const Type& type, const Expr& value);

 private:
  Expr base() const { return {type_, base_, level_, stable_}; }
  Expr plus(std::int64_t addend, const Type& type) const;

  Type type_ = kInt;
  /// The value is this, if there is one, plus the addend.
  std::string base_;
  Level level_ = kAtom;
  bool stable_ = true;
  std::int64_t addend_ = 0;
};
using Exprs = std::vector<Expr>;

Expr cast(const Type& type, const Expr& value);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);
Expr operator<<(const Expr& a, const Expr& b);
Expr operator>>(const Expr& a, const Expr& b);
Expr operator&(const Expr& a, const Expr& b);
Expr operator|(const Expr& a, const Expr& b);
Expr operator^(const Expr& a, const Expr& b);
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);
Expr operator==(const Expr& a, const Expr& b);
Expr operator!=(const Expr& a, const Expr& b);
Expr operator!(const Expr& value);
/// Both sides are computed, which spares the compiler a branch.
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);

Expr select(const Expr& condition, const Expr& yes, const Expr& no);
Expr lesser(const Expr& a, const Expr& b);
Expr greater(const Expr& a, const Expr& b);
Expr clamped(const Expr& value, const Expr& low, const Expr& high);
/// For a value that is not negative.
Expr divide_up(const Expr& value, const Expr& divisor);
/// For a positive divisor.
Expr floor_div(const Expr& value, const Expr& divisor);
/// From 0 to `extent - 1`.
Expr within(const Expr& index, const Expr& extent);

/// A function of its arguments alone.
Expr call(const Type& type, const std::string& function, const Exprs& arguments);
/// One that reads memory or other threads' values, so that two calls may differ.
Expr effect(const Type& type, const std::string& function, const Exprs& arguments);
/// `path` is such as ".extent[2]".
Expr member(const Type& type, const Expr& object, const std::string& path);
Expr item(const Type& type, const Expr& array, const Expr& index);
/// "{a, b}", which initialises a `type`.
Expr braced(const Type& type, const Exprs& items);
Expr address_of(const Expr& object);

}  // namespace headrace::emit

template <>
struct fmt::formatter<headrace::emit::Expr> : fmt::formatter<std::string> {
  auto format(const headrace::emit::Expr& expr, fmt::format_context& context) const {
    return fmt::formatter<std::string>::format(expr.text(), context);
  }
};
