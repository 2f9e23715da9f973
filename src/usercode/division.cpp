#include "usercode/division.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace headrace::usercode {
namespace {

bool is_fraction(Token token) { return is_number(token) && token.find('.') != Token::npos; }

bool is_nonzero_literal(Token token) {
  if (!is_number(token)) return false;
  const bool hexadecimal = token.starts_with("0x") || token.starts_with("0X");
  return token.find_first_of(hexadecimal ? "123456789abcdefABCDEF" : "123456789") != Token::npos;
}

/// Whether the token at `i` is an operator that may divide an integer by 0 or -1.
bool may_trap(TokenSpan code, std::size_t i) {
  if (code[i] != "/" && code[i] != "%") return false;
  const Token before = token_at(code, i - 1);
  const std::size_t next = token_at(code, i + 1) == "=" ? i + 2 : i + 1;
  const Token divisor = token_at(code, next);
  const bool digraph = spells(code, i - 1, "<%") || spells(code, i, "%>") || spells(code, i, "%:");
  return before != "operator" && !digraph && !is_fraction(before) && !is_fraction(divisor) &&
         !is_nonzero_literal(divisor) && !is_one_of(divisor, "sizeof alignof {") &&
         !(divisor == "." && is_number(token_at(code, next + 1)));
}

/// A header's name is no expression.
TokenSpan expression_in(const Tokens& directive) {
  if (directive.size() < 3 || directive[1] != "define") return {};
  const TokenSpan body = macro_body(directive);
  return token_at(body, 0) == "<" ? TokenSpan() : body;
}

/// The first token of a path such as `a[i].b->c` that ends before `end`; `end` if it is none.
std::size_t start_of_path(TokenSpan code, std::size_t end) {
  for (std::size_t i = end - 1;;) {
    while (token_at(code, i) == "]" && token_at(code, i - 2) == "[") i -= 3;
    if (!is_word(token_at(code, i))) return end;
    if (spells(code, i - 2, "->")) {
      i -= 3;
    } else if (token_at(code, i - 1) == ".") {
      i -= 2;
    } else {
      return is_one_of(token_at(code, i - 1), ":: *") ? end : i;
    }
  }
}

/// Whether the attribute that opens at `i`, if one does, packs a struct or a member.
bool packs_at(TokenSpan code, std::size_t i) {
  if (code[i - 1] != "__attribute__" && !spells(code, i - 1, "[[")) return false;
  return std::ranges::any_of(code.subspan(i, after_group(code, i) - i),
                             [](Token word) { return is_one_of(word, "packed __packed__"); });
}

std::string defining_added_as(std::string_view value) {
  return fmt::format("#undef {0}\n#define {0}(...) {1}\n", kAddedMacro, value);
}

}  // namespace

/// Guards one run of code: a file's, or a macro's body.
class DivisionGuard::Writer {
 public:
  Writer(const DivisionGuard& unit, TokenSpan code, const Tokens& macro, Editor& editor)
      : unit_(unit), code_(code), macro_(macro), editor_(editor) {
    if (unit.passes_bit_fields_) maybe_bit_fields_ = parameters_of(macro);
  }

  Divides guard_all() {
    Divides divides = Divides::never;
    for (std::size_t i = 0; i < code_.size(); ++i) {
      if (is_one_of(code_[i], "div ldiv lldiv imaxdiv divides modulus")) {
        divides = Divides::in_a_library;
        if (is_one_of(code_[i], "divides modulus") && at(i - 2) == "std")
          editor_.add_tokens(code_[i].begin(), "headrace_guarded::");
      }
      const auto sign = unit_.operators_.sign_at(code_, i, macro_);
      if (!sign || !needs_guard(i, *sign)) continue;
      divides = std::max(divides, Divides::in_its_text);
      by_ = sign->is_parameter ? fmt::format("headrace_by_for(#{})", code_[i]) : "headrace_by";
      if (!sign->is_parameter && seems_constant(sign->end)) by_ = "headrace_by_whole";
      if (spells(code_, i - 3, "...") || spells(code_, sign->end, "...")) {
        guard_fold(i, *sign);
      } else if (sign->assigns) {
        guard_assignment(i, *sign);
      } else {
        guard_operator(i, *sign);
      }
    }
    return divides;
  }

 private:
  Token at(std::size_t i) const { return token_at(code_, i); }
  void add_before(std::size_t i, std::string_view text) {
    editor_.add_tokens(code_[i].begin(), text);
  }
  void add_after(std::size_t i, std::string_view text) { editor_.add_tokens(code_[i].end(), text); }

  // An argument that is not followed takes its guard along.
  bool needs_guard(std::size_t i, DivisionSign sign) const {
    if (unit_.operators_.is_followed(code_[i])) return false;
    if (!sign.is_parameter) return may_trap(code_, i);
    return !is_one_of(at(i - 1), "operator #") && at(sign.end) != "#";
  }

  /// A power of two has to reach the compiler's own division, to become a product. What is cast is
  /// mostly a count that it knows.
  bool seems_constant(std::size_t i) const {
    while (at(i + 1) == "::") i += 2;
    return is_one_of(at(i), "static_cast float") || (at(i) == "(" && at(i + 1) == "float") ||
           unit_.constants_.contains(at(i));
  }

  /// GCC misses a bit-field's promotion in a template, unless the expression is dependent.
  std::string by(bool beside_bit_field) const {
    return beside_bit_field ? fmt::format("([] {{ return {}; }}())", by_) : by_;
  }

  // A template would take a bit-field for its declared type, so each is promoted first.
  void guard_operator(std::size_t i, DivisionSign sign) {
    std::size_t last = i - 1;
    while (at(last) == ")") --last;
    const bool left_is_field = is_bit_field(at(last));
    const bool right_is_field = starts_bit_field(sign.end);
    const std::string guard = by(left_is_field || right_is_field);
    if (left_is_field) add_before(i, "* 1");

    // With the guard on the left, `vector / 3` finds the user's operator just as it did.
    const bool has_left = !at(i - 1).empty() && !is_one_of(at(i - 1), "( ,");
    if (code_[i] == "/" && has_left && unit_.overloads_quotient_ && !unit_.overloads_remainder_) {
      add_before(i, "% " + guard);
    } else {
      add_after(i, guard + "->*");
    }
    if (right_is_field) add_after(i, "+");
  }

  // No reference binds to a bit-field, or to a packed member.
  void guard_assignment(std::size_t i, DivisionSign sign) {
    const bool right_is_field = starts_bit_field(sign.end);
    std::string path;
    for (std::size_t n = start_of_path(code_, i); n < i; ++n) path += code_[n];
    const bool is_member = at(i - 2) == "." || spells(code_, i - 3, "->") || at(i - 1) == "]";
    if (!sign.is_parameter && !path.empty() && unit_.bit_fields_.contains(at(i - 1))) {
      add_before(i, fmt::format("= +{} % {}", path, by(true)));
    } else {
      if (unit_.packs_ && is_member && path.empty()) {
        by_ = "headrace_refuse";
      } else if (unit_.packs_ && !path.empty() && (is_member || macro_.empty())) {
        add_before(i, fmt::format("= ::headrace::guards::copy_of({}).get()", path));
      }
      add_after(sign.end - 1, by(right_is_field) + " =");
    }
    if (right_is_field) add_after(sign.end - 1, "+");
  }

  /// Guards the operand on the far side of the sign from the `...`.
  void guard_fold(std::size_t i, DivisionSign sign) {
    std::size_t close = sign.end;
    while (close < code_.size() && code_[close] != ")")
      close = is_one_of(code_[close], "( [ {") ? after_group(code_, close) : close + 1;
    if (close == code_.size()) return;
    const std::size_t open = start_of_group(code_, close);
    const bool is_right = spells(code_, i - 3, "...");
    const std::size_t first = is_right ? sign.end : open + 1;
    const bool is_field = starts_bit_field(first);
    // With one element, the fold is its guarded operand.
    const bool is_unary = is_right ? i == open + 4 : sign.end + 3 == close;
    if (sign.assigns && !is_right && !is_unary) return;
    if (sign.assigns) by_ = "headrace_refuse";
    if (is_unary) add_before(open, "::headrace::guards::plain headrace_open");
    add_before(first, fmt::format("headrace_open {}->*{}", by(is_field), is_field ? "+" : ""));
    add_before(is_right ? close : i, "headrace_close");
    if (is_unary) add_after(close, "headrace_close");
  }

  bool is_bit_field(Token name) const {
    return unit_.bit_fields_.contains(name) || std::ranges::count(maybe_bit_fields_, name) > 0;
  }

  bool starts_bit_field(std::size_t i) const {
    if (unit_.bit_fields_.empty()) return false;
    while (at(i) == "(") ++i;
    while (is_word(at(i))) {
      const std::size_t name = i++;
      while (is_one_of(at(i), "( [")) i = after_group(code_, i);
      if (spells(code_, i, "->")) {
        i += 2;
      } else if (is_one_of(at(i), ". ::")) {
        ++i;
      } else {
        return i == name + 1 && is_bit_field(code_[name]);
      }
    }
    return false;
  }

  const DivisionGuard& unit_;
  TokenSpan code_;
  const Tokens& macro_;
  Editor& editor_;
  Tokens maybe_bit_fields_;
  /// The guard of the present sign.
  std::string by_;
};

DivisionGuard::DivisionGuard(std::span<const Lexed* const> files)
    : operators_(files), macros_divide_(operators_.any_followed()) {
  for (const Lexed* file : files) {
    survey(file->code);
    for (const Tokens& directive : file->directives) {
      const TokenSpan body = expression_in(directive);
      survey(body);
      if (!body.empty() && body.size() == directive.size() - 3) constants_.emplace(directive[2]);
      for (std::size_t i = 0; i < body.size(); ++i) macros_divide_ |= may_trap(body, i);
    }
  }
  passes_bit_fields_ = std::ranges::any_of(
      bit_fields_, [&](const std::string& name) { return operators_.is_passed(name); });
}

void DivisionGuard::survey(TokenSpan code) {
  for (std::size_t i = 1; i < code.size(); ++i) {
    packs_ |= packs_at(code, i);
    if (code[i] == "=" && (token_at(code, i - 3) == "constexpr" ||
                           (token_at(code, i - 3) == "const" && is_number(token_at(code, i + 1)) &&
                            is_one_of(token_at(code, i + 2), "; ."))))
      constants_.emplace(code[i - 1]);
    if (code[i - 1] == "operator" && token_at(code, i + 1) != "=") {
      overloads_quotient_ |= code[i] == "/";
      overloads_remainder_ |= code[i] == "%";
    }
    if (code[i] != ":" || !is_word(code[i - 1]) || !is_one_of(token_at(code, i + 2), "; , = {"))
      continue;
    const Token type = token_at(code, i - 2);
    const bool follows_another = type == "," && token_at(code, i - 4) == ":";
    if (follows_another || (is_word(type) && !is_one_of(type, "case struct class enum else")))
      bit_fields_.emplace(code[i - 1]);
  }
}

Divides DivisionGuard::guard(const Lexed& file, Editor& editor) const {
  Divides divides = Writer(*this, file.code, {}, editor).guard_all();
  for (const Tokens& directive : file.directives) {
    divides =
        std::max(divides, Writer(*this, expression_in(directive), directive, editor).guard_all());
    if (!macros_divide_) continue;
    // A condition must see a macro without its guards. An `#elif` is evaluated only when no branch
    // has been entered, so they are still off then.
    const Token kind = token_at(directive, 1);
    if (is_one_of(kind, "if ifdef ifndef"))
      editor.add_lines(directive[0].begin(), defining_added_as(""));
    if (is_one_of(kind, "if ifdef ifndef elif elifdef elifndef else endif"))
      editor.add_lines(directive.back().end(), defining_added_as("__VA_ARGS__"));
  }
  return divides;
}

}  // namespace headrace::usercode
