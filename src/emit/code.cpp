#include "emit/code.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace headrace::emit {
namespace {

constexpr std::size_t kLineWidth = 100;

bool is_in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Members are left out, since they may be spelt like a variable.
template <class Visit>
void for_each_name(std::string_view text, Visit visit) {
  for (auto first = text.begin();
       (first = std::find_if(first, text.end(), is_in_name)) != text.end();) {
    const auto last = std::find_if_not(first, text.end(), is_in_name);
    if (first == text.begin() || first[-1] != '.') visit(std::string_view(first, last));
    first = last;
  }
}

/// Breaks a long statement after its commas.
void append_wrapped(std::string& out, std::string_view text, std::size_t indent) {
  for (std::size_t margin = indent;; margin = indent + 4) {
    const std::size_t room = kLineWidth - std::min(margin, kLineWidth / 2);
    std::size_t cut = text.size() > room ? text.rfind(", ", room) : text.npos;
    cut = std::min(text.find('\n'), cut == text.npos ? cut : cut + 1);
    out.append(margin, ' ').append(text.substr(0, cut)).push_back('\n');
    if (cut == text.npos) return;
    if (text[cut] == '\n') return append_wrapped(out, text.substr(cut + 1), indent);
    text.remove_prefix(cut + 1);
  }
}

}  // namespace

std::string Code::unused_name(const std::string& hint) {
  const int uses = name_uses_[hint]++;
  return uses == 0 ? hint : fmt::format("{}_{}", hint, uses);
}

void Code::add(std::string text, std::string owner, Statement::Role role) {
  if (owner.empty() && role == Statement::kPlain) owner = open_lambda_;
  statements_.push_back({std::move(text), std::move(owner),
                         open_heads_.empty() ? -1 : open_heads_.back(),
                         static_cast<int>(open_heads_.size()), role});
}

Expr Code::declare(const std::string& hint, const Type& type, const std::string& pattern,
                   bool stable) {
  for (const auto& scope : scopes_) {
    if (const auto known = scope.find(pattern); known != scope.end()) return known->second;
  }
  const std::string name = unused_name(hint);
  add(std::string(pattern).replace(pattern.find('@'), 1, name) + ';', name);
  if (stable) scopes_.back()[pattern] = {type, name};
  return {type, name};
}

Expr Code::let(const std::string& hint, const Expr& value) {
  if (value.stable() && value.is_simple()) return value;
  const Type& type = value.type();
  const std::string pattern = fmt::format(
      fmt::runtime(type.ends_with('*') ? "{} const @ = {}" : "const {} @ = {}"), type, value);
  return declare(hint, type, pattern, value.stable());
}

Expr Code::reference(const std::string& hint, const Expr& object) {
  return declare(hint, object.type(), fmt::format("const {}& @ = {}", object.type(), object));
}

Expr Code::array(const std::string& hint, const Type& element, const Exprs& items) {
  const Expr list = braced(element, items);
  return declare(hint, element + '*', fmt::format("const {} @[] = {}", element, list),
                 list.stable());
}

Expr Code::variable(const std::string& hint, const Expr& first) {
  const std::string name = unused_name(hint);
  add(fmt::format("{} {} = {};", first.type(), name, first), name);
  return {first.type(), name, Expr::kAtom, false};
}

void Code::assign(const Expr& target, const Expr& value) {
  const std::string whole = target.text();
  if (whole == value.text()) return;
  add(fmt::format("{} = {};", whole, value),
      {whole.begin(), std::ranges::find_if_not(whole, is_in_name)});
}

void Code::run(const std::string& statement) { add(statement + ';', {}); }

void Code::comment(const std::string& text) { add("// " + text, {}, Statement::kComment); }

void Code::nest(const Body& body, const std::string& tail) {
  open_heads_.push_back(static_cast<int>(statements_.size()) - 1);
  scopes_.emplace_back();
  body();
  add(tail, {}, Statement::kTail);
  --statements_.back().depth;
  scopes_.pop_back();
  open_heads_.pop_back();
}

void Code::block(const std::string& head, const Body& body, const std::string& tail) {
  add(head + " {", {}, Statement::kHead);
  nest(body, tail);
}

void Code::when(const Expr& condition, const Body& then, const Body& otherwise) {
  if (condition.constant()) {
    if (const Body& taken = condition.is(0) ? otherwise : then) taken();
    return;
  }
  const auto head = static_cast<int>(statements_.size());
  block(fmt::format("if ({})", condition), then);
  if (!otherwise) return;
  add("else {", {}, Statement::kHead);
  statements_.back().parent = head;
  nest(otherwise, "}");
}

void Code::loop(const std::string& hint, const Expr& begin, const Expr& end, const Expr& step,
                const std::string& pragma, const LoopBody& body) {
  const Expr counter(begin.type(), unused_name(hint));
  block(fmt::format("{}for ({} {} = {}; {}; {})", pragma.empty() ? "" : pragma + '\n', begin.type(),
                    counter, begin, counter < end,
                    step.is(1) ? "++" + counter.text() : fmt::format("{} += {}", counter, step)),
        [&] { body(counter); });
}

Expr Code::lambda(const std::string& hint, const std::string& parameters,
                  const std::function<Expr()>& body) {
  const std::string name = unused_name(hint);
  add(fmt::format("const auto {} = [&]({}) {{", name, parameters), name, Statement::kHead);
  const std::string outer = std::exchange(open_lambda_, name);
  nest([&] { run("return {}", body()); }, "};");
  open_lambda_ = outer;
  return {fmt::format("decltype({})", name), name};
}

std::vector<bool> Code::find_needed() const {
  std::vector<bool> needed(statements_.size());
  std::unordered_map<std::string_view, std::vector<int>> owned;
  std::vector<int> waiting;
  std::vector<int> tails(statements_.size(), -1);
  for (int index = 0; index < std::ssize(statements_); ++index) {
    const Statement& statement = statements_[index];
    if (statement.role == Statement::kTail) tails[statement.parent] = index;
    if (!statement.owner.empty()) {
      owned[statement.owner].push_back(index);
    } else if (statement.role == Statement::kPlain) {
      waiting.push_back(index);
    }
  }
  while (!waiting.empty()) {
    const int index = waiting.back();
    waiting.pop_back();
    if (index < 0 || needed[index]) continue;
    needed[index] = true;
    waiting.insert(waiting.end(), {statements_[index].parent, tails[index]});
    for_each_name(statements_[index].text, [&](std::string_view name) {
      if (const auto found = owned.extract(name))
        waiting.insert(waiting.end(), found.mapped().begin(), found.mapped().end());
    });
  }
  return needed;
}

std::string Code::print(int depth) const {
  const std::vector<bool> needed = find_needed();
  std::string out;
  for (std::size_t index = 0; index < statements_.size(); ++index) {
    const Statement& statement = statements_[index];
    const bool is_comment = statement.role == Statement::kComment;
    if (is_comment ? statement.parent >= 0 && !needed[statement.parent] : !needed[index]) continue;
    const std::size_t indent = 2 * (depth + statement.depth);
    if (statement.text == "else {") {
      out.replace(out.size() - 1, 1, " else {\n");
    } else if (is_comment) {
      out.append(indent, ' ').append(statement.text).push_back('\n');
    } else {
      append_wrapped(out, statement.text, indent);
    }
  }
  return out;
}

}  // namespace headrace::emit
