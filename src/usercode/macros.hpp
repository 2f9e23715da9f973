#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "usercode/tokens.hpp"

namespace headrace::usercode {

/// Code in which macros are replaced. It owns its tokens.
class Expansion {
 public:
  const Tokens& code() const { return code_; }
  /// The token of the text that gave one of `code`.
  Token origin_of(Token token) const { return origins_.at(token.data()); }

  void add(std::string token, Token origin);

 private:
  std::deque<std::string> texts_;
  Tokens code_;
  std::map<const char*, Token> origins_;
};

/// The macros of a unit's files, which must outlive it.
class Macros {
 public:
  void survey(const Lexed& file);

  /// Every identifier that one of them may be replaced by.
  const Names& words() const { return words_; }

  /// The uses of macros in `code`, expanded where they stand. One with two definitions stays, as
  /// only the preprocessor knows which holds. Nothing if there is no use, or it grows too long.
  std::optional<Expansion> expand(TokenSpan code) const;

 private:
  using Words = std::vector<std::string>;
  class Expander;

  /// Null for a macro with two definitions.
  std::map<Token, const Tokens*> definitions_;
  Names words_;
};

}  // namespace headrace::usercode
