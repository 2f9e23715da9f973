#include "usercode/declarations.hpp"

#include <algorithm>

namespace headrace::usercode {
namespace {

/// A declaration up to its body, parameters or initialiser, without template lists or attributes.
struct Head {
  Tokens tokens;
  Token stop;  // the token that ended it
  std::size_t end = 0;

  bool has(std::string_view list) const {
    return std::ranges::any_of(tokens, [&](Token token) { return is_one_of(token, list); });
  }
};

Head read_head(TokenSpan code, std::size_t i) {
  Head head;
  while (i < code.size() && !is_one_of(code[i], "; { } ( = :")) {
    const Token token = code[i];
    const bool call = i + 1 < code.size() && code[i + 1] == "(";
    if (call && is_one_of(token, "alignas __attribute__ decltype requires")) {
      const bool has_body = token == "requires" && i > 0 && is_one_of(code[i - 1], "requires & |");
      i = after_group(code, i + 1);
      if (has_body && i < code.size() && code[i] == "{") i = after_group(code, i);
    } else if (is_one_of(token, "< [") && !head.has("operator")) {
      i = after_group(code, i);
    } else {
      head.tokens.push_back(code[i++]);
    }
  }
  head.stop = i < code.size() ? code[i] : Token();
  head.end = i;
  return head;
}

// A macro may stand for `constexpr` or an attribute, and a correct header must not be refused.
bool looks_like_macro(Token token) {
  return is_word(token) && token.size() > 2 && token.front() != '_' &&
         std::ranges::none_of(token, [](char c) { return c >= 'a' && c <= 'z'; });
}

bool is_alias_of_const(Token type, TokenSpan code) {
  const Token alias[] = {"using", type, "=", "const"};
  return !std::ranges::search(code, alias).empty();
}

/// In `const float* p`, it is not `p` that is constant. The name of a text is let pass.
bool is_constant(const Head& head, TokenSpan code) {
  const auto star = std::find(head.tokens.rbegin(), head.tokens.rend(), "*");
  const bool names_text = head.stop == "=" && token_at(code, head.end + 1).ends_with('"');
  return std::count(head.tokens.rbegin(), names_text ? head.tokens.rend() : star, "const") > 0;
}

bool declares_mutable_variable(const Head& head, TokenSpan code) {
  const Tokens& words = head.tokens;
  if (words.size() < 2 || !is_word(words.back()) || words[words.size() - 2] == "::") return false;
  if (is_constant(head, code) ||
      head.has("constexpr using typedef concept namespace operator friend") ||
      is_one_of(words[words.size() - 2], "struct class union enum") ||
      std::any_of(words.begin(), words.end() - 2, looks_like_macro) ||
      is_alias_of_const(words[words.size() - 2], code)) {
    return false;
  }
  // `int n(0)` is a variable; with anything but a literal inside, it may be a function.
  const bool literal_follows = is_number(token_at(code, head.end + 1));
  return is_one_of(head.stop, "; = {") || (head.stop == "(" && literal_follows);
}

/// The name, perhaps qualified, that ends `words`.
std::string last_name(TokenSpan words) {
  if (!words.empty() && words.back() == "final") words = words.first(words.size() - 1);
  if (words.empty()) return {};
  std::size_t first = words.size() - 1;
  while (first >= 2 && words[first - 1] == "::") first -= 2;
  std::string name;
  for (const Token word : words.subspan(first)) name += word;
  return name;
}

class NamespaceScanner {
 public:
  NamespaceScanner(TokenSpan code, Declarations& found) : code_(code), found_(found) {}

  void scan() {
    std::size_t i = 0;
    while (i < code_.size()) i = statement(read_head(code_, i));
  }

 private:
  /// Returns where the next statement begins.
  std::size_t statement(const Head& head) {
    if (head.stop == "}" && scopes_.size() > 1) scopes_.pop_back();
    if (head.stop == "{" && opens_scope(head)) return head.end + 1;

    const std::string name = scopes_.back() + last_name(head.tokens);
    if (head.has("struct class union enum") && is_one_of(head.stop, "{ :")) {
      found_.types.insert(name);
      return after_type(head);
    }
    if (head.has("typedef")) return after_statement(head.end);
    if (!head.tokens.empty()) found_.values.insert(name);
    if (declares_mutable_variable(head, code_)) note_mutable(head.tokens.back());
    // The use of a macro needs no semicolon.
    if (head.stop == "(" && head.tokens.size() == 1) return after_group(code_, head.end);
    return after_statement(head.end);
  }

  bool opens_scope(const Head& head) {
    if (head.has("namespace")) {
      std::string scope = scopes_.back();
      const auto keyword = std::ranges::find(head.tokens, "namespace");
      if (keyword + 1 == head.tokens.end()) scope += kUnnamedNamespace;
      for (auto word = keyword + 1; word != head.tokens.end(); ++word) {
        if (*word != "inline") scope += *word;
      }
      scopes_.push_back(scope + "::");
      return true;
    }
    if (!head.has("extern") || !head.tokens.back().starts_with('"')) return false;
    scopes_.push_back(scopes_.back());
    return true;
  }

  /// A name after the body is a variable, or in `typedef struct { ... } Name;` the type's name.
  std::size_t after_type(const Head& head) {
    std::size_t i = head.end;
    while (i < code_.size() && !is_one_of(code_[i], "{ ;")) {
      i = code_[i] == "<" ? after_group(code_, i) : i + 1;
    }
    if (i == code_.size() || code_[i] == ";") return i;
    const Head tail = read_head(code_, after_group(code_, i));
    if (!tail.tokens.empty() && head.has("typedef")) {
      found_.types.insert(scopes_.back() + last_name(tail.tokens));
    } else if (!tail.tokens.empty() && !head.has("const constexpr") &&
               !tail.has("const constexpr") && !looks_like_macro(tail.tokens.back())) {
      note_mutable(tail.tokens.back());
    }
    return after_statement(tail.end);
  }

  /// Statements end at a semicolon or with a function's body.
  std::size_t after_statement(std::size_t i) const {
    while (i < code_.size()) {
      const Token token = code_[i];
      i = is_one_of(token, "( [ {") ? after_group(code_, i) : i + 1;
      const bool continues = i < code_.size() && is_one_of(code_[i], ", ( { & | .");
      if (is_one_of(token, "; }") || (token == "{" && !continues)) break;
    }
    return i;
  }

  void note_mutable(Token name) { found_.mutable_globals.push_back(name); }

  TokenSpan code_;
  Declarations& found_;
  std::vector<std::string> scopes_{""};
};

/// Finds static members and locals, which the scan of namespaces steps over.
void find_mutable_statics(TokenSpan code, Tokens& found) {
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (!is_one_of(code[i], "static thread_local")) continue;
    std::size_t first = i;
    while (first > 0 && is_word(code[first - 1])) --first;
    const Head head = read_head(code, first);
    if (declares_mutable_variable(head, code)) found.push_back(head.tokens.back());
  }
}

}  // namespace

Declarations find_declarations(const Tokens& code) {
  Declarations found;
  NamespaceScanner(code, found).scan();
  find_mutable_statics(code, found.mutable_globals);
  return found;
}

}  // namespace headrace::usercode
