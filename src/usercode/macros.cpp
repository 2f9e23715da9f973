#include "usercode/macros.hpp"

#include <algorithm>

namespace headrace::usercode {

class Macros::Expander {
 public:
  explicit Expander(const Macros& macros) : macros_(macros) {}

  bool gave_up() const { return work_ > kMostWork; }

  /// Appends what the token at `i` stands for. Returns the index after it and its arguments.
  std::size_t expand(TokenSpan code, std::size_t i, Words& out) {
    const auto found = macros_.definitions_.find(code[i]);
    const Tokens* directive = found == macros_.definitions_.end() ? nullptr : found->second;
    const TokenSpan body = directive != nullptr ? macro_body(*directive) : TokenSpan();
    const bool is_call = directive != nullptr && body.size() + 3 < directive->size();
    if (directive == nullptr || (is_call && token_at(code, i + 1) != "(") || gave_up() ||
        active_.size() == kDeepest || std::ranges::count(active_, code[i]) > 0) {
      out.emplace_back(code[i]);
      return i + 1;
    }

    const std::size_t end = is_call ? after_group(code, i + 1) : i + 1;
    const Words replaced = substitute(
        body, is_call ? arguments_for(*directive, code.first(end - 1), i + 2) : Arguments());
    const Tokens tokens(replaced.begin(), replaced.end());
    active_.push_back(code[i]);
    for (std::size_t n = 0; n < tokens.size();) n = expand(tokens, n, out);
    active_.pop_back();
    return end;
  }

 private:
  using Arguments = std::map<Token, Tokens>;
  static constexpr std::size_t kDeepest = 64;
  static constexpr std::size_t kMostWork = 1 << 20;

  static Arguments arguments_for(const Tokens& directive, TokenSpan code, std::size_t i) {
    Arguments arguments;
    for (std::size_t n = 4; n < directive.size() && directive[n - 1] != ")"; n += 2) {
      const bool takes_rest = directive[n] == ".";
      const std::size_t first = i = std::min(i, code.size());
      while (i < code.size() && (takes_rest || code[i] != ","))
        i = code[i] == "(" ? after_group(code, i) : i + 1;
      if (takes_rest || is_word(directive[n]))
        arguments[takes_rest ? "__VA_ARGS__" : directive[n]].assign(code.begin() + first,
                                                                    code.begin() + i);
      if (!is_word(directive[n])) break;
      ++i;
    }
    return arguments;
  }

  Words substitute(TokenSpan body, const Arguments& arguments) {
    Words words;
    for (std::size_t n = 0; n < body.size() && !gave_up(); ++n) {
      if (body[n] == "#") continue;
      const bool pasted = spells(body, n - 2, "##");
      if (!pasted && token_at(body, n - 1) == "#") {
        words.emplace_back("\"\"");
        continue;
      }
      const auto argument = arguments.find(body[n]);
      const TokenSpan part = argument == arguments.end() ? body.subspan(n, 1) : argument->second;
      for (const Token& token : part) {
        work_ += token.size();
        if (pasted && &token == part.data() && !words.empty() && is_word(words.back())) {
          words.back() += token;
        } else {
          words.emplace_back(token);
        }
      }
    }
    return words;
  }

  const Macros& macros_;
  Tokens active_;
  std::size_t work_ = 0;
};

void Expansion::add(std::string token, Token origin) {
  code_.emplace_back(texts_.emplace_back(std::move(token)));
  origins_.emplace(code_.back().data(), origin);
}

void Macros::survey(const Lexed& file) {
  for (const Tokens& directive : file.directives) {
    if (directive.size() < 3 || directive[1] != "define") continue;
    const auto [entry, is_new] = definitions_.emplace(directive[2], &directive);
    if (!is_new) entry->second = nullptr;
    for (const Token token : macro_body(directive)) {
      if (is_word(token)) words_.emplace(token);
    }
  }
}

std::optional<Expansion> Macros::expand(TokenSpan code) const {
  if (std::ranges::none_of(code, [&](Token token) { return definitions_.contains(token); }))
    return std::nullopt;
  Expander expander(*this);
  Expansion expansion;
  for (std::size_t i = 0; i < code.size();) {
    const Token origin = code[i];
    Words words;
    i = expander.expand(code, i, words);
    for (std::string& word : words) expansion.add(std::move(word), origin);
  }
  if (expander.gave_up()) return std::nullopt;
  return expansion;
}

}  // namespace headrace::usercode
