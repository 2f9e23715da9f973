#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace headrace::codegen::user {

using Names = std::set<std::string, std::less<>>;

/// A word, a literal, `::` or one other character. It points into the text it was read from.
using Token = std::string_view;
using Tokens = std::vector<Token>;

/// C++ text without its comments. Nothing is expanded, and every branch of an `#if` is kept.
struct Lexed {
  Tokens code;
  /// Each begins with its `#`. The `<name>` of an `#include` is one token.
  std::vector<Tokens> directives;
};

Lexed lex(std::string_view text);

bool is_word(Token token);

/// Whether `word` is in `list`, whose entries are separated by single spaces.
bool is_one_of(Token word, std::string_view list);

}  // namespace headrace::codegen::user
