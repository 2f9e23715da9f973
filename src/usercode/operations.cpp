#include "usercode/operations.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "usercode/registry.hpp"
#include "usercode/type_name.hpp"

namespace headrace::usercode {
namespace {

constexpr int kDeepestCalls = 3;
constexpr double kDivision = 9;
constexpr double kChoice = 2;
constexpr std::pair<std::string_view, double> kFunctions[] = {
    {"fma", 1},
    {"min max fmin fmax copysign", 2},
    {"clamp floor ceil trunc rint nearbyint rsqrt exp2", 4},
    {"exp sqrt round lround", 8},
    {"log log2 log10 log1p expm1 tanh hypot cbrt fmod", 20},
    {"sin cos tan asin acos atan atan2 sinh cosh erf erfc", 30},
    {"pow", 60}};

double cost_of_function(Token name) {
  for (const auto& [names, cost] : kFunctions) {
    if (is_one_of(name, names) ||
        (name.ends_with('f') && is_one_of(name.substr(0, name.size() - 1), names)))
      return cost;
  }
  return 0;
}

TokenSpan group_at(TokenSpan code, std::size_t open) {
  return code.subspan(open, after_group(code, open) - open);
}

/// The index of the brace after the parameters at `open`, if they are those of a definition.
std::size_t body_after(TokenSpan code, std::size_t open) {
  std::size_t next = after_group(code, open);
  while (is_one_of(token_at(code, next), "const noexcept")) ++next;
  return token_at(code, next) == "{" ? next : 0;
}

class Counter {
 public:
  explicit Counter(const Unit& unit) {
    for (const auto& header : unit.headers) {
      const TokenSpan code = files_.emplace_back(lex(header->identity).code);
      for (std::size_t i = 1; i < code.size(); ++i) {
        const Token name = code[i - 1];
        if (code[i] != "(" || !is_word(name) || is_one_of(name, "if for while switch constexpr"))
          continue;
        if (const std::size_t body = body_after(code, i)) functions_[name] = group_at(code, body);
      }
    }
  }

  /// Of the longest class of that name.
  Operations count_class(Token name) {
    TokenSpan longest;
    for (const Tokens& code : files_) {
      for (std::size_t i = 1; i < code.size(); ++i) {
        if (code[i] != name || !is_one_of(code[i - 1], "struct class")) continue;
        const std::size_t open = std::find(code.begin() + i, code.end(), "{") - code.begin();
        if (open < code.size() && group_at(code, open).size() > longest.size())
          longest = group_at(code, open);
      }
    }
    for (std::size_t i = 0; i + 3 < longest.size(); ++i) {
      if (longest[i] != "operator" || longest[i + 1] != "(" || longest[i + 3] != "(") continue;
      for (const TokenSpan parameter : arguments_of(longest, i + 3)) {
        if (!parameter.empty()) reads_.emplace(parameter.back());
      }
      if (const std::size_t body = body_after(longest, i + 3)) add(group_at(longest, body), 0, 0);
      break;
    }
    Operations found{.tokens = static_cast<double>(longest.size())};
    for (std::size_t depth = 0; depth < counts_.size(); ++depth) {
      // Most products fuse with a sum.
      const auto [sums, products, others, branches] = counts_[depth];
      found.counts[depth] = {std::max(sums, products) + std::min(sums, products) / 4 + others,
                             branches};
    }
    return found;
  }

 private:
  struct Counts {
    double sums = 0;
    double products = 0;
    double others = 0;
    double branches = 0;
  };

  // Offsets, subscripts and the heads of loops are passed over, since they mostly fold.
  void add(TokenSpan code, std::size_t loops, int calls) {
    Counts& counts = counts_[loops];
    for (std::size_t i = 1; i < code.size(); ++i) {
      const Token token = code[i];
      const Token before = code[i - 1];
      if (token == "[" || (token == "(" && reads_.contains(before))) {
        i = after_group(code, i) - 1;
      } else if (token == "(" && is_one_of(before, "for while") && loops + 1 < counts_.size()) {
        const std::size_t body = after_group(code, i);
        const std::size_t end = end_of_statement(code, body);
        add(code.subspan(body - 1, end - body + 1), loops + 1, calls);
        i = end - 1;
      } else if (token == "(" && functions_.contains(before) && calls < kDeepestCalls) {
        add_call(before, loops, calls + 1);
      } else if (token == "(") {
        counts.others += cost_of_function(before);
        counts.branches += is_one_of(before, "sqrt sqrtf") ? 1 : 0;
      } else if (is_word(before) || is_number(before) || is_one_of(before, ") ]")) {
        add_operator(token, token_at(code, i + 1), counts);
      }
    }
  }

  void add_call(Token name, std::size_t loops, int calls) {
    const auto [entry, is_new] = called_.try_emplace({name, loops, calls});
    if (is_new) {
      const auto outer = std::exchange(counts_, {});
      add(functions_.at(name), loops, calls);
      entry->second = std::exchange(counts_, outer);
    }
    for (std::size_t depth = 0; depth < counts_.size(); ++depth) {
      counts_[depth].sums += entry->second[depth].sums;
      counts_[depth].products += entry->second[depth].products;
      counts_[depth].others += entry->second[depth].others;
      counts_[depth].branches += entry->second[depth].branches;
    }
  }

  static void add_operator(Token sign, Token next, Counts& counts) {
    if (sign == next || next == ">") return;  // `++`, `&&` and `->`
    // A divisor that is cast is mostly a count, which the compiler knows.
    const bool by_integer =
        next == "static_cast" || (is_number(next) && next.find('.') == Token::npos);
    counts.branches += sign == "/" && !by_integer ? 1 : 0;
    counts.sums += is_one_of(sign, "+ -") ? 1 : 0;
    counts.products += sign == "*" ? 1 : 0;
    counts.others += is_one_of(sign, "/ %")     ? (by_integer ? 2 : kDivision)
                     : is_one_of(sign, "& | ^") ? 1
                     : sign == "?"              ? kChoice
                                                : 0;
  }

  static std::size_t end_of_statement(TokenSpan code, std::size_t i) {
    while (i < code.size() && !is_one_of(code[i], "{ ;"))
      i = code[i] == "(" ? after_group(code, i) : i + 1;
    return token_at(code, i) == "{" ? after_group(code, i) : std::min(i + 1, code.size());
  }

  std::vector<Tokens> files_;
  std::map<Token, TokenSpan> functions_;
  Names reads_;
  std::array<Counts, 4> counts_{};
  std::map<std::tuple<Token, std::size_t, int>, std::array<Counts, 4>> called_;
};

Operations measure(const std::vector<std::string>& names) {
  if (names.empty()) return {};
  const std::string& name = names.front();
  for (const auto& unit : registered_units()) {
    for (const auto& header : unit->headers) {
      if (header->types.contains(name))
        return Counter(*unit).count_class(std::string_view(name).substr(name.rfind(':') + 1));
    }
  }
  return {};
}

}  // namespace

int Operations::loops() const {
  int deepest = static_cast<int>(counts.size()) - 1;
  while (deepest > 0 && counts[deepest].instructions == 0) --deepest;
  return deepest;
}

Operations::Counts Operations::in_all(double turns) const {
  Counts total = counts[0];
  for (int depth = 1; depth <= loops(); ++depth) {
    const double times = std::pow(turns, 1.0 * depth / loops());
    total.instructions += times * counts[depth].instructions;
    total.branches += times * counts[depth].branches;
  }
  return total;
}

const Operations& operations_of(const graph::Type& functor) {
  static std::mutex mutex;
  static auto& known = *new std::map<std::string, Operations, std::less<>>;
  const std::scoped_lock lock(mutex);
  if (const auto found = known.find(functor.mangled_name); found != known.end())
    return found->second;
  return known[functor.mangled_name] = measure(names_within(graph::type_name(functor)));
}

}  // namespace headrace::usercode
