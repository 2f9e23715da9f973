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
      return token_at(code, i - 1) == "::" ? end : i;
    }
  }
}

std::string defining_added_as(std::string_view value) {
  return fmt::format("#undef {0}\n#define {0}(...) {1}\n", kAddedMacro, value);
}

}  // namespace

void DivisionGuard::note_macros(const Lexed& file) {
  for (const Tokens& directive : file.directives) {
    if (!expression_in(directive).empty()) macros_.emplace(directive[2]);
  }
}

void DivisionGuard::survey(const Lexed& file) {
  survey(file.code);
  for (const Tokens& directive : file.directives) {
    const TokenSpan body = expression_in(directive);
    survey(body);
    for (std::size_t i = 0; i < body.size(); ++i) macros_divide_ |= may_trap(body, i);
  }
}

void DivisionGuard::survey(TokenSpan code) {
  for (std::size_t i = 1; i < code.size(); ++i) {
    packs_ |= code[i] == "packed" || code[i] == "__packed__";
    if (code[i - 1] == "operator" && token_at(code, i + 1) != "=") {
      overloads_quotient_ |= code[i] == "/";
      overloads_remainder_ |= code[i] == "%";
    }
    if (code[i] == "(" && is_word(code[i - 1]) && macros_.contains(code[i - 1])) {
      for (const Token word : code.subspan(i, after_group(code, i) - i)) passed_.emplace(word);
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
  Divides divides = guard(file.code, editor);
  const bool passes_bit_fields = std::ranges::any_of(
      passed_, [&](const std::string& name) { return bit_fields_.contains(name); });
  for (const Tokens& directive : file.directives) {
    // In a macro, a guard could not tell that its operand is a bit-field, and would change its
    // type.
    if (macros_divide_ && passes_bit_fields) {
      divides = Divides::out_of_reach;
      continue;
    }
    divides = std::max(divides, guard(expression_in(directive), editor));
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

Divides DivisionGuard::guard(TokenSpan code, Editor& editor) const {
  Divides divides = Divides::never;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (is_one_of(code[i], "div ldiv lldiv imaxdiv divides modulus")) {
      divides = Divides::out_of_reach;
      if (is_one_of(code[i], "divides modulus") && token_at(code, i - 2) == "std")
        editor.add_tokens(code[i].begin(), "headrace_guarded::");
    } else if (code[i] == "integral_constant" ||
               (code[i] == "operator" && is_word(token_at(code, i + 1)))) {
      divides = Divides::out_of_reach;  // an object may be converted to an integer divisor
    } else if (may_trap(code, i)) {
      const bool guarded = token_at(code, i + 1) == "=" ? guard_assignment(code, i, editor)
                                                        : guard_operator(code, i, editor);
      divides = std::max(divides, guarded ? Divides::in_its_text : Divides::out_of_reach);
    }
  }
  return divides;
}

// A template would take a bit-field for its declared type, so each is promoted first.
bool DivisionGuard::guard_operator(TokenSpan code, std::size_t i, Editor& editor) const {
  // In a fold, or as the argument of a macro.
  if (i + 1 == code.size() || is_one_of(code[i + 1], ". , ) #") ||
      is_one_of(token_at(code, i - 1), ". , ( #")) {
    return false;
  }
  std::size_t last = i - 1;
  while (token_at(code, last) == ")") --last;
  const bool left_is_field = bit_fields_.contains(token_at(code, last));
  const bool right_is_field = starts_bit_field(code, i + 1);
  const std::string by = left_is_field || right_is_field ? "headrace_late_by" : "headrace_by";
  if (left_is_field) editor.add_tokens(code[i].begin(), "* 1");

  // With the guard on the left, `vector / 3` finds the user's operator just as it did.
  if (code[i] == "/" && overloads_quotient_ && !overloads_remainder_) {
    editor.add_tokens(code[i].begin(), "% " + by);
  } else {
    editor.add_tokens(code[i].end(), by + "->*");
  }
  if (right_is_field) editor.add_tokens(code[i].end(), "+");
  return true;
}

bool DivisionGuard::guard_assignment(TokenSpan code, std::size_t i, Editor& editor) const {
  if (i + 2 == code.size() || is_one_of(code[i + 2], ". , ) #")) return false;
  const bool right_is_field = starts_bit_field(code, i + 2);
  const bool member = token_at(code, i - 2) == "." || spells(code, i - 3, "->");
  // No reference binds to a bit-field, or to a packed member.
  if (bit_fields_.contains(token_at(code, i - 1))) {
    std::string path;
    for (std::size_t n = start_of_path(code, i); n < i; ++n) path += code[n];
    if (path.empty()) return false;
    editor.add_tokens(code[i].begin(), fmt::format("= +{} % headrace_late_by", path));
  } else if (packs_ && (member || token_at(code, i - 1) == "]")) {
    return false;
  } else {
    editor.add_tokens(code[i + 1].end(), right_is_field ? "headrace_late_by =" : "headrace_by =");
  }
  if (right_is_field) editor.add_tokens(code[i + 1].end(), "+");
  return true;
}

bool DivisionGuard::starts_bit_field(TokenSpan code, std::size_t i) const {
  if (bit_fields_.empty()) return false;
  while (token_at(code, i) == "(") ++i;
  while (is_word(token_at(code, i))) {
    const std::size_t name = i++;
    while (is_one_of(token_at(code, i), "( [")) i = after_group(code, i);
    if (spells(code, i, "->")) {
      i += 2;
    } else if (is_one_of(token_at(code, i), ". ::")) {
      ++i;
    } else {
      return i == name + 1 && bit_fields_.contains(code[name]);
    }
  }
  return false;
}

}  // namespace headrace::usercode
