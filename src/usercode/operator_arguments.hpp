// Follows a `/` or `%` that is a macro's argument to the parameters that stand for it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "usercode/tokens.hpp"

namespace headrace::usercode {

/// A `/`, `%`, `/=` or `%=`, or a macro's parameter that may stand for one.
struct DivisionSign {
  /// The index after its last token.
  std::size_t end;
  bool assigns;
  bool is_parameter;
};

/// The tokens of a `#define`'s parameters, without those from a `...` on.
Tokens parameters_of(const Tokens& directive);

class OperatorArguments {
 public:
  /// All the files of a unit, which must outlive it.
  explicit OperatorArguments(std::span<const Lexed* const> files);

  /// `macro` is the `#define` whose body `code` is, or empty.
  std::optional<DivisionSign> sign_at(TokenSpan code, std::size_t i, const Tokens& macro) const;
  /// Whether this sign is an argument whose parameter is known.
  bool is_followed(Token sign) const { return followed_.contains(sign.data()); }
  bool any_followed() const { return !followed_.empty(); }
  /// Whether `word` is within the arguments of any macro.
  bool is_passed(Token word) const { return passed_.contains(word); }

 private:
  void note_passed(TokenSpan code);
  /// Returns whether it has found a further parameter.
  bool follow(TokenSpan code, const Tokens& macro);

  std::multimap<Token, const Tokens*> macros_;
  std::set<Token> passed_;
  /// By definition and parameter: whether the sign assigns.
  std::map<std::pair<const Tokens*, Token>, bool> parameters_;
  std::set<const char*> followed_;
};

}  // namespace headrace::usercode
