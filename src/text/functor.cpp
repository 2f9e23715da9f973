#include "text/functor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>
#include <set>

#include "graph/fail.hpp"
#include "usercode/registry.hpp"

namespace headrace::text {
namespace {

constexpr std::size_t kMostBodyBytes = 1 << 20;
constexpr std::string_view kFunctorPrefix = "headrace_functor_";

/// The file and line that a body was written in are no part of its source, or moving it would
/// cost a compile and its tuned plans. A report names the functor instead, and is looked up here.
struct Bodies {
  struct Body {
    /// 0 for the call of a struct, which is not the user's text.
    std::size_t lines;
    std::string origin;
  };

  std::mutex mutex;
  std::map<std::string, Body, std::less<>> by_functor;
};

Bodies& bodies() {
  static Bodies& known = *new Bodies;
  return known;
}

void require_body(const Code& code, bool returns) {
  if (code.text.size() > kMostBodyBytes)
    fail("{}: the text is over the limit of {} MiB", code.origin, kMostBodyBytes >> 20U);
  if (code.text.find('\0') != std::string::npos)
    fail<CompileError>("{}: the text holds a null character", code.origin);
  const usercode::Lexed lexed = usercode::lex(code.text);
  for (const usercode::Tokens& directive : lexed.directives) {
    if (directive.size() > 1 && directive[1] == "include")
      fail<CompileError>("{}: a body is inside a function; put #include in a header", code.origin);
  }
  int depth = 0;
  for (const usercode::Token token : lexed.code) {
    depth += static_cast<int>(token == "{") - static_cast<int>(token == "}");
    if (depth < 0) break;
  }
  if (depth != 0) fail<CompileError>("{}: its braces do not match", code.origin);
  if (returns && !code.names_struct && std::ranges::count(lexed.code, "return") == 0)
    fail<CompileError>("{}: the body has no return, as in \"return a() + 1;\"", code.origin);
}

void include_definitions(Files& files, const Element& element) {
  include(files, element.files);
  if (!element.files.empty()) return;
  for (const auto& [name, member] : element.members) include_definitions(files, *member);
}

std::string joined_names(const Members& members, std::string_view before = "") {
  std::string list;
  for (const auto& [name, element] : members)
    list += fmt::format("{}{}{}", list.empty() ? "" : ", ", before, name);
  return list;
}

/// Returns `value`. A header's own struct becomes ours member by member.
std::string returning(const std::string& value, const Element& result) {
  if (result.kind != Element::Kind::record || result.files.empty())
    return fmt::format("return {};", value);
  return fmt::format("const auto [{0}] = {1};\nreturn {{{0}}};",
                     joined_names(result.members, "headrace_"), value);
}

/// Running off the end of a function would be undefined, so there the compilers' warning is an
/// error.
std::string requiring_returns(const std::string& definition) {
  return fmt::format(R"(#ifdef __CUDACC_RTC__
#pragma nv_diag_error implicit_return_from_non_void_function
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wreturn-type"
#endif
{}
#ifdef __CUDACC_RTC__
#pragma nv_diag_default implicit_return_from_non_void_function
#else
#pragma GCC diagnostic pop
#endif
)",
                     definition);
}

/// A `const` member function, up to its statements.
struct Function {
  std::string name;
  /// The type of each, and its name.
  std::vector<std::pair<std::string, std::string>> parameters;
  /// Of the items, if it emits.
  const Element& result;
  bool emits = false;

  std::string head() const {
    std::vector<std::string> list;
    list.reserve(parameters.size());
    for (const auto& [type, parameter] : parameters) list.push_back(type + ' ' + parameter);
    return fmt::format("  {} {}({}) const {{", emits ? "void" : result.spelling, name,
                       fmt::join(list, ", "));
  }
};

/// Defines a struct of the signature's members and a call operator with `body`. With `identity`,
/// the statements of a function of that name, it is an operator.
const detail::Type& define(const Code& code, const Signature& signature, const Function& call,
                           const std::string& body, const std::string& identity = "") {
  std::string start;
  for (const auto& [name, element] : signature.members)
    start += fmt::format("  {} {};\n", element->spelling, name);
  if (!identity.empty())
    start += fmt::format("{} {} }}\n", Function{"identity", {}, call.result}.head(), identity);
  start += call.head() + (code.names_struct ? "\n" : "\n    using namespace ::headrace;\n");

  std::string spellings;
  Files files{{"generated", "", {}}};
  include_definitions(files, *signature.result);
  for (const Members* list : {&signature.members, &signature.reads}) {
    for (const auto& [name, element] : *list) {
      if (element == nullptr) continue;
      spellings += element->spelling + ' ';
      include_definitions(files, *element);
    }
  }
  files[0].text.insert(0, standard_includes(spellings + start + body));
  include(files, code.header);

  // Stored plans know a stage by its name and its file.
  const std::string name =
      std::string(kFunctorPrefix) + digest_of({{files[0].text, start + body, {}}});
  files[0].text += requiring_returns(
      fmt::format("struct {0} {{\n{1}#line 1 \"{0}\"\n{2}\n}}\n}};", name, start, body));

  const Layout layout(signature.members);
  const std::size_t lines = code.names_struct ? 0 : 1 + std::ranges::count(body, '\n');
  const std::scoped_lock lock(bodies().mutex);
  if (bodies().by_functor.insert_or_assign(name, Bodies::Body{lines, code.origin}).second)
    usercode::register_unit(std::move(files));
  return spelt_type(name, layout.size, layout.alignment);
}

}  // namespace

const detail::Type& make_functor(const Code& code, const Signature& signature) {
  require_body(code, !signature.emits);
  Members arguments = signature.reads;
  if (signature.emits) arguments.insert(arguments.begin(), {"emit", nullptr});
  std::set<std::string> names;
  for (const Members& list : {signature.members, arguments}) {
    for (const auto& [name, element] : list) {
      require_identifier(name, "a read or parameter of " + code.origin);
      if (!names.insert(name).second) fail("{}: the name '{}' is used twice", code.origin, name);
    }
  }

  std::string body = code.text;
  if (code.names_struct) {
    body = fmt::format("::{} headrace_functor{{}};\n", code.text);
    for (const auto& [name, element] : signature.members)
      body += fmt::format("headrace_functor.{0} = {0};\n", name);
    const std::string call = fmt::format("headrace_functor({})", joined_names(arguments));
    body += signature.emits ? call + ';' : returning(call, *signature.result);
  }
  Function call{"operator()", {}, *signature.result, signature.emits};
  for (const auto& [name, element] : arguments) call.parameters.emplace_back("auto", name);
  return define(code, signature, call, body);
}

const detail::Type& make_operator(const Code& code, const Element& total) {
  require_body(code, true);
  const Function call{"operator()", {{total.spelling, "a"}, {total.spelling, "b"}}, total};
  if (!code.names_struct) {
    return define(code, {{{"headrace_identity", &total}}, {}, &total}, call, code.text,
                  "return headrace_identity;");
  }
  const std::string op = fmt::format("::{}{{}}", code.text);
  const bool is_record = total.kind == Element::Kind::record;
  const auto argument = [&](const char* name) {
    return is_record ? '{' + joined_names(total.members, std::string(name) + '.') + '}' : name;
  };
  return define(code, {{}, {}, &total}, call,
                returning(fmt::format("{}({}, {})", op, argument("a"), argument("b")), total),
                returning(op + ".identity()", total));
}

std::string point_into_code(std::string_view report) {
  std::string message;
  bool quotes_ours = false;
  const std::scoped_lock lock(bodies().mutex);
  while (!report.empty()) {
    std::string_view line = report.substr(0, std::min(report.find('\n'), report.size() - 1) + 1);
    report.remove_prefix(line.size());
    if (line.starts_with("    ") && quotes_ours) continue;
    quotes_ours = false;
    const std::size_t at = line.find(kFunctorPrefix);
    const std::size_t end = line.find_first_of(":(", at);
    const std::size_t error = line.find(": error", end);
    const auto found = error == std::string_view::npos
                           ? bodies().by_functor.end()
                           : bodies().by_functor.find(line.substr(at, end - at));
    if (found != bodies().by_functor.end()) {
      const auto& [lines, origin] = found->second;
      std::size_t number = 0;
      std::from_chars(&line[end + 1], line.end(), number);
      quotes_ours = number > lines;
      message.append(line.substr(0, at)).append(origin);
      if (lines > 0) message += fmt::format(", line {} of its text", std::min(number, lines));
      line.remove_prefix(error);
    }
    message += line;
  }
  return message.substr(0, message.find_last_not_of('\n') + 1);
}

}  // namespace headrace::text
