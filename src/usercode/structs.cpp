#include "usercode/structs.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace headrace::usercode {
namespace {

// Definitions may refer to each other in a circle, and grow as they do.
constexpr int kMostTypeSteps = 4096;
constexpr std::size_t kLongestTypeText = 4096;

std::string spaced(TokenSpan tokens) { return fmt::format("{}", fmt::join(tokens, " ")); }

/// A type's last name, and its template arguments. A pointer's name is `*`.
struct TypeHead {
  explicit TypeHead(std::string_view type) {
    Tokens tokens = lex(type).code;
    while (!tokens.empty() && is_one_of(tokens.back(), "const volatile")) tokens.pop_back();
    std::size_t end = tokens.size();
    if (token_at(tokens, end - 1) == ">") {
      end = start_of_group(tokens, end - 1);
      for (const TokenSpan argument : arguments_of(tokens, end))
        arguments.push_back(spaced(argument));
    }
    name = token_at(tokens, end - 1);
  }

  std::string name;
  std::vector<std::string> arguments;
};

/// The index after the attributes that begin at `i`.
std::size_t after_attributes(TokenSpan code, std::size_t i) {
  for (;;) {
    if (spells(code, i, "[[")) {
      i = after_group(code, i);
    } else if (is_one_of(token_at(code, i), "alignas __attribute__") && i + 1 < code.size()) {
      i = after_group(code, i + 1);
    } else {
      return i;
    }
  }
}

/// The index of the first of `stops` from `i` on that is outside all brackets, or the size.
std::size_t find_outside(TokenSpan code, std::size_t i, std::string_view stops) {
  while ((i = after_attributes(code, i)) < code.size() && !is_one_of(code[i], stops)) {
    if (code[i] == "decltype" && i + 1 < code.size()) ++i;
    i = is_one_of(code[i], "( [ { <") ? after_group(code, i) : i + 1;
  }
  return i;
}

}  // namespace

class Structs::Scanner {
 public:
  Scanner(const Lexed& file, Structs& found) : file_(file), code_(file.code), found_(found) {}

  void scan() {
    for (std::size_t i = 0; i < code_.size(); ++i) {
      Definition definition;
      if (code_[i] == "template" && at(i + 1) == "<") {
        for (const TokenSpan parameter : arguments_of(code_, i + 1)) {
          const std::size_t equals = find_outside(parameter, 0, "=");
          definition.parameters.push_back(
              {std::string(token_at(parameter, equals - 1)),
               spaced(parameter.subspan(std::min(equals + 1, parameter.size())))});
        }
        i = after_group(code_, i + 1);
      }
      if (is_one_of(at(i), "struct class") && at(i - 1) != "enum") {
        read_struct(i, std::move(definition));
      } else if (at(i) == "enum") {
        // No float converts to it.
        add_alias(at(i + (is_one_of(at(i + 1), "class struct") ? 2 : 1)), "bool", {});
      } else if (at(i) == "using" && at(i + 2) == "=") {
        add_alias(at(i + 1), between(i + 3, find_outside(code_, i, ";")), std::move(definition));
      } else if (at(i) == "typedef" && at(find_outside(code_, i, "; {")) == ";") {
        for (const Member& alias : declarators(i + 1))
          add_alias(alias.name, alias.type, definition);
      }
    }
    for (const Tokens& line : file_.directives) {
      if (line.size() > 3 && line[1] == "define" && macro_body(line).size() + 3 == line.size())
        add_alias(line[2], spaced(macro_body(line)), {});
    }
  }

 private:
  Token at(std::size_t i) const { return token_at(code_, i); }
  std::string between(std::size_t first, std::size_t end) const {
    return first < end ? spaced(code_.subspan(first, end - first)) : "";
  }

  void add_alias(Token name, const std::string& type, Definition definition) {
    if (!is_word(name) || TypeHead(type).name == name) return;  // as in `typedef struct A A;`
    definition.is_alias = true;
    definition.members = {{"", type}};
    found_.definitions_.emplace(name, std::move(definition));
  }

  void read_struct(std::size_t keyword, Definition definition) {
    std::size_t i = after_attributes(code_, keyword + 1);
    Token name = is_word(at(i)) ? code_[i++] : Token();
    if (at(i) == "<") i = after_group(code_, i);
    if (at(i) == "final") ++i;
    while (is_one_of(at(i), ": ,") && at(find_outside(code_, i, "{ ; > )")) == "{") {
      const std::size_t end = find_outside(code_, i + 1, ", {");
      definition.members.push_back({"", between(i + 1, end)});
      i = end;
    }
    if (at(i) != "{") return;
    const std::size_t close = after_group(code_, i) - 1;
    if (name.empty() && at(keyword - 1) == "typedef") name = at(close + 1);
    // Only the preprocessor knows which members there are.
    const auto has_condition = [&](const Tokens& line) {
      return line[0].begin() > code_[i].begin() && line[0].begin() < code_[close].begin() &&
             token_at(line, 1).starts_with("if") && !is_in_function(line[0], i, close);
    };
    if (name.empty() || std::ranges::any_of(file_.directives, has_condition)) return;
    for (++i; i < close;) i = read_statement(i, name, definition);
    found_.definitions_.emplace(name, std::move(definition));
  }

  bool is_in_function(Token place, std::size_t open, std::size_t close) const {
    std::size_t i = open + 1;
    while (i < close && code_[i].begin() < place.begin()) {
      const std::size_t next = code_[i] == "{" ? after_group(code_, i) : i + 1;
      if (code_[next - 1].begin() > place.begin()) return true;
      i = next;
    }
    return false;
  }

  /// Returns where the next begins.
  std::size_t read_statement(std::size_t i, Token owner, Definition& definition) const {
    if (is_one_of(at(i), "public protected private") && at(i + 1) == ":") return i + 2;
    const std::size_t stop = find_outside(code_, i, "; = { ( : operator");
    const bool is_function =
        at(stop) == "operator" || (at(stop) == "(" && !is_one_of(at(stop + 1), "* &"));
    if (is_function) {
      definition.has_constructor |= at(stop - 1) == owner && at(stop - 2) != "~";
      for (i = stop; i < code_.size() && code_[i] != ";";) {
        const bool is_body = code_[i] == "{";
        i = is_one_of(code_[i], "( [ {") ? after_group(code_, i) : i + 1;
        if (is_body && !is_one_of(at(i), ", {")) return i;
      }
      return i + 1;
    }
    const auto is_no_member = [](Token word) {
      return is_one_of(word, "static using typedef friend template struct class union enum");
    };
    if (std::ranges::none_of(code_.subspan(i, stop - i), is_no_member))
      std::ranges::copy(declarators(i), std::back_inserter(definition.members));
    return find_outside(code_, stop, ";") + 1;
  }

  /// Of the declaration that begins at `i`, without the extents of arrays.
  std::vector<Member> declarators(std::size_t i) const {
    std::vector<Member> members;
    std::string shared;
    for (; i < code_.size() && code_[i] != ";"; i += static_cast<std::size_t>(at(i) == ",")) {
      const std::size_t stop = find_outside(code_, i, "; , = { [ : (");
      if (at(stop) == "(") {
        members.push_back({std::string(at(stop + 2)), std::string(at(stop + 1))});
      } else if (stop > i && is_word(at(stop - 1))) {
        std::size_t stars = stop - 1;
        while (stars > i && is_one_of(code_[stars - 1], "* & const __restrict __restrict__"))
          --stars;
        if (members.empty()) shared = between(i, stars);
        const auto is_star = [](Token token) { return is_one_of(token, "* &"); };
        const bool points = std::any_of(&code_[stars], &code_[stop - 1], is_star);
        members.push_back({std::string(code_[stop - 1]), points ? "*" : shared});
      }
      i = find_outside(code_, stop, "; ,");
    }
    return members;
  }

  const Lexed& file_;
  TokenSpan code_;
  Structs& found_;
};

void Structs::survey(const Lexed& file) { Scanner(file, *this).scan(); }

std::optional<Structs::Definition> Structs::definition_of(std::string_view type) const {
  if (type.size() > kLongestTypeText) return std::nullopt;
  const TypeHead head(type);
  Definition definition;
  if (definitions_.count(head.name) == 1) {
    definition = definitions_.find(head.name)->second;
  } else if (!head.arguments.empty() && is_one_of(head.name, "array complex Results Emit")) {
    for (const std::string& argument : head.arguments) definition.members.push_back({"", argument});
    if (head.name == "array") definition.members.resize(1);
    definition.has_constructor = head.name == "complex";
  } else {
    return std::nullopt;
  }
  const std::vector<Member>& parameters = definition.parameters;
  for (Member& member : definition.members) {
    Tokens tokens = lex(member.type).code;
    for (Token& token : tokens) {
      const std::size_t n =
          std::ranges::find(parameters, token, &Member::name) - parameters.begin();
      if (n < parameters.size())
        token = n < head.arguments.size() ? head.arguments[n] : parameters[n].type;
    }
    member.type = spaced(tokens);
  }
  return definition;
}

std::string Structs::without_aliases(std::string type) const {
  for (int step = 0; step < kMostTypeSteps; ++step) {
    const auto definition = definition_of(type);
    if (!definition || !definition->is_alias) break;
    type = definition->members[0].type;
  }
  return type;
}

std::optional<Structs::Member> Structs::find_leaf(
    std::string_view type, const std::function<bool(const Member&)>& wanted) const {
  std::vector<Member> open{{"", std::string(type)}};
  for (int step = 0; step < kMostTypeSteps && !open.empty(); ++step) {
    Member member = std::move(open.back());
    open.pop_back();
    if (const auto definition = definition_of(member.type)) {
      for (const auto& [name, part] : definition->members)
        open.push_back({name.empty() ? member.name : name, part});
    } else if (wanted(member)) {
      return member;
    }
  }
  return std::nullopt;
}

bool Structs::is_class(std::string_view type) const {
  const std::string plain = without_aliases(std::string(type));
  return definition_of(plain) || (plain.ends_with('>') && !TypeHead(plain).name.ends_with("_t"));
}

bool Structs::takes_lists(std::string_view type) const {
  const std::string plain = without_aliases(std::string(type));
  const auto definition = definition_of(plain);
  return definition && !definition->has_constructor && !pointer_in(plain) &&
         (definition->parameters.empty() || plain.ends_with('>'));
}

bool Structs::may_hold_integers(std::string_view type) const {
  const auto may_be_integer = [](const Member& leaf) {
    return !is_one_of(TypeHead(leaf.type).name, "float double half bfloat16 bool void auto * &");
  };
  return find_leaf(type, may_be_integer).has_value();
}

std::optional<std::string> Structs::pointer_in(std::string_view type) const {
  const auto found = find_leaf(type, [](const Member& leaf) {
    const std::string name = TypeHead(leaf.type).name;
    return is_one_of(name, "* &") ||
           (leaf.type.find("std ::") != std::string::npos &&
            is_one_of(name, "span string_view initializer_list reference_wrapper"));
  });
  return found ? std::optional(found->name) : std::nullopt;
}

std::string Structs::scalar_of_member(std::string_view type, std::string_view member) const {
  std::vector<std::string> open{std::string(type)};  // the struct, then its bases
  for (std::size_t next = 0; next < open.size() && next < kMostTypeSteps; ++next) {
    for (const auto& [name, part] : definition_of(open[next]).value_or(Definition{}).members) {
      if (name.empty()) open.push_back(part);
      if (name != member) continue;
      return find_leaf(part, [](const Member&) { return true; }).value_or(Member{}).type;
    }
  }
  return {};
}

}  // namespace headrace::usercode
