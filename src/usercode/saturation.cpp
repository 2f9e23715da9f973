#include "usercode/saturation.hpp"

#include <set>

#include "usercode/editor.hpp"
#include "usercode/tokens.hpp"

namespace headrace::usercode {
namespace {

using Places = std::set<const char*>;

/// The index after the token at `i`, or after all the brackets or template arguments that it opens.
std::size_t after_piece(TokenSpan code, std::size_t i) {
  if (is_one_of(code[i], "( [ {")) return after_group(code, i);
  if (code[i] != "<" || !is_word(token_at(code, i - 1))) return i + 1;
  const std::size_t end = after_group(code, i);
  return is_one_of(token_at(code, end), "( { ::") ? end : i + 1;
}

/// The brace of a list that begins at `i`, bare or after a type such as `std::array<int, 3>`.
std::size_t brace_of_list(TokenSpan code, std::size_t i) {
  std::size_t brace = i;
  while (is_one_of(token_at(code, brace), ":: std headrace")) ++brace;
  if (is_one_of(token_at(code, brace), "array Results") && token_at(code, brace + 1) == "<")
    i = after_group(code, brace + 1);
  return token_at(code, i) == "{" ? i : code.size();
}

void find_items(TokenSpan code, std::size_t brace, Places& items) {
  const std::size_t end = after_group(code, brace) - 1;
  for (std::size_t i = brace + 1; i < end; ++i) {
    if (code[i] == "." && is_word(code[i + 1])) i += token_at(code, i + 2) == "=" ? 3 : 2;
    if (i >= end) return;
    if (const std::size_t inner = brace_of_list(code, i); inner < end) {
      find_items(code, inner, items);
    } else {
      items.insert(code[i].begin());
    }
    while (i < end && code[i] != ",") i = after_piece(code, i);
  }
}

/// The index after the lambda or local type that begins at `i`, if one does.
std::size_t after_inner_function(TokenSpan code, std::size_t i) {
  const bool lambda = code[i] == "[" && token_at(code, i + 1) != "[" &&
                      is_one_of(token_at(code, i - 1), "= ( , return");
  if (!lambda && !is_one_of(code[i], "struct class union")) return i;
  std::size_t brace = i;
  while (brace < code.size() && !is_one_of(code[brace], "{ ;")) brace = after_piece(code, brace);
  return token_at(code, brace) == "{" ? after_group(code, brace) : i;
}

void find_lists(TokenSpan code, Places& items) {
  std::size_t own_from = 0;  // the returns before it are an inner function's
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (i >= own_from) own_from = after_inner_function(code, i);
    const bool emits = code[i] == "emit" && token_at(code, i + 1) == "(";
    if (!emits && (code[i] != "return" || i < own_from)) continue;
    const std::size_t brace = brace_of_list(code, emits ? i + 2 : i + 1);
    if (brace < code.size()) find_items(code, brace, items);
  }
}

}  // namespace

std::string saturating_lists(std::string_view body) {
  const Lexed lexed = lex(body);
  Places items;
  find_lists(lexed.code, items);
  for (const Tokens& directive : lexed.directives) {
    if (directive.size() < 4 || directive[1] != "define") continue;
    find_lists(macro_body(directive), items);
  }
  std::string text;
  const char* done = body.begin();
  for (const char* item : items) {
    text.append(done, item).append(added("::headrace::guards::Items{} ="));
    done = item;
  }
  return text.append(done, body.end());
}

}  // namespace headrace::usercode
