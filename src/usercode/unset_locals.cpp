#include "usercode/unset_locals.hpp"

#include <algorithm>
#include <optional>

namespace headrace::usercode {
namespace {

/// A declaration's uses are looked for this far, which keeps the search linear.
constexpr std::size_t kFarthestUse = 4096;

enum class Use { reads, updates, assigns, unknown };

struct Local {
  std::size_t name;
  int subscripts;
};

bool names_number_type(Token word) {
  return is_one_of(word,
                   "bool char short int long signed unsigned float double size_t int8_t int16_t "
                   "int32_t int64_t uint8_t uint16_t uint32_t uint64_t");
}

Use use_at(TokenSpan code, std::size_t i, int subscripts) {
  std::size_t next = i + 1;
  for (; subscripts > 0; --subscripts) {
    if (token_at(code, next) != "[") return Use::unknown;
    next = after_group(code, next);
  }
  const Token before = code[i - 1];
  const Token after = token_at(code, next);
  if (before == "&" || spells(code, i - 2, ">>") || (is_word(before) && before != "return"))
    return Use::unknown;
  if (after == "=" && !spells(code, next, "==")) return Use::assigns;
  if (spells(code, i - 2, "++") || spells(code, i - 2, "--") || spells(code, next, "++") ||
      spells(code, next, "--") ||
      (is_one_of(after, "+ - * / % | & ^") && token_at(code, next + 1) == "=")) {
    return Use::updates;
  }
  const bool is_extreme =
      before == "(" && is_one_of(code[i - 2], "min max fmin fmax fminf fmaxf") && after == ",";
  return is_extreme || is_one_of(before, "+ - / % < return") || is_one_of(after, "+ - * / % < >") ||
                 (is_one_of(before, "* >") && is_one_of(after, ") ?"))
             ? Use::reads
             : Use::unknown;
}

bool mentions(TokenSpan code, std::size_t i, const Local& local) {
  return code[i] == code[local.name] && !is_one_of(code[i - 1], ". ::") &&
         !spells(code, i - 2, "->");
}

/// The first use, if it is a read that the first pass through its loops cannot avoid.
std::optional<std::size_t> unavoidable_read(TokenSpan code, const Local& local) {
  std::size_t condition_end = code.size();
  std::size_t assignment_end = code.size();
  for (std::size_t i = local.name + 1; i < std::min(condition_end, assignment_end); ++i) {
    const bool lambda = code[i] == "[" && !is_word(code[i - 1]) && code[i - 1] != "]";
    if (lambda || spells(code, i, "&&") || spells(code, i, "||") ||
        is_one_of(code[i], "? and or switch goto continue break sizeof decltype requires struct")) {
      return std::nullopt;
    }
    if (code[i] == "if") condition_end = after_group(code, std::min(i + 1, code.size() - 1));
    if (!mentions(code, i, local)) continue;
    const Use use = use_at(code, i, local.subscripts);
    if (use == Use::unknown) return std::nullopt;
    // The last clause of a `for` runs after its body.
    const auto stop = std::find_if(code.begin() + i, code.end(), [depth = 0](Token token) mutable {
      depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
      return token == ";" || depth < 0;
    });
    const bool in_parentheses = stop != code.end() && *stop == ")";
    if (use != Use::assigns) {
      const bool certain =
          !in_parentheses || condition_end < code.size() || assignment_end < code.size();
      return certain ? std::optional(i) : std::nullopt;
    }
    if (assignment_end < code.size()) return std::nullopt;
    assignment_end = stop - code.begin();
  }
  return std::nullopt;
}

/// The first update, if nothing at all could have set the variable.
std::optional<std::size_t> update_of_nothing(TokenSpan code, const Local& local) {
  std::optional<std::size_t> first;
  for (std::size_t i = local.name + 1; i < code.size(); ++i) {
    if (!mentions(code, i, local)) continue;
    const Use use = use_at(code, i, local.subscripts);
    if (use == Use::assigns || use == Use::unknown) return std::nullopt;
    if (use == Use::updates && !first) first = i;
  }
  return first;
}

/// The numbers, and arrays of them, that a statement at `i` declares without a value.
std::vector<Local> unset_in_statement(TokenSpan code, std::size_t i) {
  if (code[i] == "std" && token_at(code, i + 1) == "::") i += 2;
  const std::size_t type = i;
  const bool array = token_at(code, i) == "array" && token_at(code, i + 1) == "<" &&
                     names_number_type(token_at(code, i + 2));
  if (array) i = after_group(code, i + 1);
  while (names_number_type(token_at(code, i))) ++i;

  std::vector<Local> locals;
  while (i > type && is_word(token_at(code, i))) {
    Local local{i++, array ? 1 : 0};
    for (; token_at(code, i) == "["; ++local.subscripts) i = after_group(code, i);
    if (is_one_of(token_at(code, i), ", ;")) locals.push_back(local);
    // After a `<`, a comma may be that of a template.
    while (i < code.size() && !is_one_of(code[i], ", ; <"))
      i = is_one_of(code[i], "( [ {") ? after_group(code, i) : i + 1;
    if (token_at(code, i++) != ",") break;
  }
  return locals;
}

/// Whether the brace at `open` begins statements, rather than members.
bool opens_statements(TokenSpan code, std::size_t open, bool within_statements) {
  std::size_t first = open;
  for (; first > 0 && !is_one_of(code[first - 1], "; { }"); --first) {
    if (is_one_of(code[first - 1], "struct class union enum namespace") &&
        !is_one_of(token_at(code, first - 2), "< ,")) {
      return false;
    }
  }
  // `NAME(...) {` may be a macro that opens a type.
  const auto parenthesis = std::find(code.begin() + first, code.begin() + open, "(");
  return within_statements ||
         (parenthesis != code.begin() + open && parenthesis > code.begin() + first + 1);
}

/// Whether the compiler may see other text between the two than we do.
bool preprocessor_decides(const Lexed& file, Token first, Token last) {
  const auto place = [](const Tokens& directive) { return directive[0].begin(); };
  return std::any_of(
      std::ranges::lower_bound(file.directives, first.begin(), {}, place),
      std::ranges::lower_bound(file.directives, last.begin(), {}, place),
      [](const Tokens& directive) { return !is_one_of(token_at(directive, 1), "pragma line"); });
}

}  // namespace

Tokens find_unset_reads(const Lexed& file, const Names& in_macros) {
  struct Block {
    bool has_statements;
    std::vector<Local> locals;
  };
  const TokenSpan code = file.code;
  Tokens reads;
  std::vector<Block> blocks{{false, {}}};
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (blocks.back().has_statements && is_one_of(code[i - 1], "; { }")) {
      for (const Local& local : unset_in_statement(code, i)) blocks.back().locals.push_back(local);
    }
    if (code[i] == "{")
      blocks.push_back({opens_statements(code, i, blocks.back().has_statements), {}});
    if (code[i] != "}" || blocks.size() == 1) continue;

    for (const Local& local : blocks.back().locals) {
      const std::size_t end = std::min(i, local.name + kFarthestUse);
      if (in_macros.contains(code[local.name]) ||
          preprocessor_decides(file, code[local.name], code[end])) {
        continue;
      }
      auto read = unavoidable_read(code.first(end), local);
      if (!read && end == i) read = update_of_nothing(code.first(end), local);
      if (read) reads.push_back(code[*read]);
    }
    blocks.pop_back();
  }
  return reads;
}

Tokens find_discarded_locals(TokenSpan code) {
  Names unset;
  Tokens discarded;
  for (std::size_t i = 1; i + 2 < code.size(); ++i) {
    if (is_one_of(code[i - 1], "; { }")) {
      for (const Local& local : unset_in_statement(code, i)) unset.emplace(code[local.name]);
      if (is_word(code[i]) && code[i] != "return" && code[i + 2] == ";") unset.emplace(code[i + 1]);
    }
    const bool cast = token_at(code, i - 2) == "void" && code[i - 1] == ")" && code[i + 1] == ";";
    const bool named_cast = token_at(code, i - 3) == "void" && code[i + 1] == ")" &&
                            token_at(code, i - 5) == "static_cast";
    if ((cast || named_cast) && unset.contains(code[i])) discarded.push_back(code[i]);
  }
  return discarded;
}

}  // namespace headrace::usercode
