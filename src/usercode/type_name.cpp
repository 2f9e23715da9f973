#include "usercode/type_name.hpp"

#include <fmt/core.h>

#include "usercode/declarations.hpp"
#include "usercode/tokens.hpp"

namespace headrace::usercode {
namespace {

constexpr std::string_view kTypeKeywords =
    "bool char char8_t char16_t char32_t wchar_t short int long signed unsigned float double void "
    "const volatile true false __int128 _Complex decltype nullptr";

/// Calls `rewrite(offset)` for each occurrence of `pattern`; it must remove that occurrence.
template <class Rewrite>
void rewrite_each(const std::string& text, std::string_view pattern, Rewrite rewrite) {
  for (auto at = text.find(pattern); at != std::string::npos; at = text.find(pattern, at)) {
    rewrite(at);
  }
}

}  // namespace

std::vector<std::string> names_within(std::string_view demangled) {
  std::vector<std::string> names;
  const Tokens tokens = lex(demangled).code;
  bool in_name = false;  // false in `>::Part`: a member comes with its template
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    Token part = tokens[i];
    const Token before = i > 0 ? tokens[i - 1] : Token();
    if (std::string_view(part.begin(), demangled.end()).starts_with(kUnnamedNamespace)) {
      part = kUnnamedNamespace;
      i += lex(kUnnamedNamespace).code.size() - 1;
    } else if (!is_word(part) || is_one_of(part, kTypeKeywords) || before == "[") {
      in_name &= part == "::";
      continue;
    }
    if (before != "::") {
      names.emplace_back(part);
      in_name = true;
    } else if (in_name) {
      names.back().append("::").append(part);
    }
  }
  return names;
}

std::string spell_type(std::string_view demangled) {
  std::string text(demangled);
  const std::string unnamed = std::string(kUnnamedNamespace) + "::";
  rewrite_each(text, unnamed, [&](std::size_t at) { text.erase(at, unnamed.size()); });

  // A floating-point argument is printed as its bits: (float)[3f800000].
  for (const std::string_view type : {"float", "double"}) {
    const std::string opening = fmt::format("({})[", type);
    rewrite_each(text, opening, [&](std::size_t at) {
      const std::size_t first = at + opening.size();
      const std::size_t close = text.find(']', first);
      text.replace(at, close + 1 - at,
                   fmt::format("__builtin_bit_cast({}, 0x{}{})", type,
                               text.substr(first, close - first), type == "float" ? "U" : "ULL"));
    });
  }

  // A function's address is printed with its parameters: &(twice(float)).
  rewrite_each(text, "&(", [&](std::size_t at) {
    const std::size_t parameters = text.find('(', at + 2);
    std::size_t end = at + 2;
    for (int depth = 1; depth > 0 && end < text.size(); ++end) {
      depth += static_cast<int>(text[end] == '(') - static_cast<int>(text[end] == ')');
    }
    text.replace(at + 1, end - at - 1, text.substr(at + 2, parameters - at - 2));
  });
  return text;
}

}  // namespace headrace::usercode
