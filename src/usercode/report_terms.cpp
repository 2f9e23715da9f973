#include "usercode/report_terms.hpp"

#include <algorithm>
#include <array>

namespace headrace::usercode {
namespace {

constexpr std::size_t kLongestMessage = 200;
constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kNameCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/// The offset of the first of `stops` that is within no brackets.
std::size_t find_outside_brackets(std::string_view text, std::string_view stops) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (depth == 0 && stops.find(text[i]) != kNowhere) return i;
    const bool arrow = i > 0 && text[i - 1] == '-';
    if (text[i] == '<' || text[i] == '[' || text[i] == '{') ++depth;
    if ((text[i] == '>' && !arrow) || text[i] == ']' || text[i] == '}') --depth;
  }
  return text.size();
}

std::string_view take_name(std::string_view& text) {
  const std::string_view name = text.substr(0, text.find_first_not_of(kNameCharacters));
  text.remove_prefix(name.size());
  return name;
}

std::string_view take_through(std::string_view& text, std::string_view closer) {
  const std::string_view inside = text.substr(0, find_outside_brackets(text, closer));
  text.remove_prefix(std::min(inside.size() + 1, text.size()));
  return inside;
}

bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Skips a kernel's alias of an accessor, such as `group0::Window1`, which NVRTC does not expand.
bool skip_read_alias(std::string_view& text) {
  std::string_view rest = text;
  if (!take_name(rest).starts_with("group") || !(skip(rest, "::At") || skip(rest, "::Window")))
    return false;
  if (take_name(rest).find_first_not_of("0123456789") != kNowhere) return false;
  text = rest;
  return true;
}

std::string simplified(std::string_view text);

/// Takes one of our types from the front of `text`, where its namespace has been skipped.
std::string take_own_type(std::string_view& text) {
  if (skip_read_alias(text)) return "a read";
  const std::string_view name = take_name(text);
  std::string_view arguments = skip(text, "<") ? take_through(text, ">") : "";
  if (name == "Operand" || name == "Saturated" || name == "Item") return simplified(arguments);
  if (name != "Accessor") return name == "Position" ? "position" : std::string(name);
  const std::size_t window = arguments.find("Declared<");
  if (window == kNowhere || !skip(text, "::T")) return "a read";
  arguments.remove_prefix(arguments.find('<', window) + 1);
  return simplified(take_through(arguments, ","));
}

std::string simplified(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    if (skip(text, " [with ") || skip(text, " [-W") || skip(text, " [-f")) {
      take_through(text, "]");
    } else if (skip(text, " {aka ")) {
      take_through(text, "}");
    } else if (skip(text, "headrace::kernels::") || skip(text, "headrace::guards::") ||
               skip(text, "::headrace::guards::")) {
      out += take_own_type(text);
    } else if (skip_read_alias(text)) {
      out += "a read";
    } else if (text.starts_with("headrace_functor_") || text.starts_with("headrace_record_")) {
      out += take_name(text).starts_with("headrace_record_") ? "struct" : "stage";
    } else if (skip(text, "headrace_body")) {
      out += "operator()";
    } else if (skip(text, "headrace_guarded::") || skip(text, "#error directive: ") ||
               skip(text, "#error ")) {
      continue;
    } else if (const std::string_view rest =
                   text.substr(std::min(text.find_first_not_of("0123456789", 6), text.size()));
               text.starts_with("_stage") && rest.starts_with('_') &&
               rest.find_first_of(kNameCharacters, 1) != 1) {
      text = rest.substr(1);  // of a name that we changed
    } else {
      out += text.front();
      text.remove_prefix(1);
    }
  }
  return out;
}

struct Advice {
  /// A message must hold one of each list, whose entries are separated by `|`.
  std::string_view about;
  std::string_view fault;
  std::string_view text;
};

constexpr std::array kAdvice{
    Advice{"a read", "operator|convert|conversion|operand|matching|no instance",
           "A read is called to give its element: a() or a(dy, dx)."},
    Advice{"max|min|clamp", "no matching function|no instance of",
           "Its arguments must have one type. Write 0.5f for a float, or name the type, as in "
           "std::max<float>(x, 0.5)."},
    Advice{"uninitialized|before it is set|before its value is set", "used",
           "Give it a value where it is declared, as in float sum = 0;"},
    Advice{"operator%|operator \"%\"", "float|double", "For floats, write std::fmod(x, y)."},
    Advice{"not declared|undeclared|is undefined", " ",
           "A stage sees its own reads and parameters, and what its header declares or includes."},
    Advice{"redefinition|already been defined|conflicting declaration", " ",
           "If two stages' headers both define it, rename one, or use a namespace."},
    Advice{"headrace_index_out_of_range", " ",
           "A GPU cannot throw, so the index of array::at must be provably in range. Test it "
           "first, or use []."}};

bool holds_one_of(std::string_view message, std::string_view list) {
  while (!list.empty()) {
    if (message.find(take_through(list, "|")) != kNowhere) return true;
  }
  return false;
}

}  // namespace

std::string in_users_terms(std::string_view message) {
  std::string text = simplified(message);
  // Our own sentences have no template arguments, and are given whole.
  const bool ours = message.find("#error") != kNowhere || message.find("to a stage") != kNowhere;
  if (text.size() <= (ours ? 3 * kLongestMessage : kLongestMessage)) return text;
  const std::size_t space = text.rfind(' ', kLongestMessage);
  return text.substr(0, space == kNowhere ? 0 : space) + " ...";
}

std::string_view way_out(std::string_view message) {
  for (const auto& [about, fault, text] : kAdvice) {
    if (holds_one_of(message, about) && holds_one_of(message, fault)) return text;
  }
  return {};
}

}  // namespace headrace::usercode
