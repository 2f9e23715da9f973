// The statements of one function. Equal values are defined once, and those that nothing uses are
// never printed, so a writer may define whatever it might need.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "emit/expr.hpp"

namespace headrace::emit {

class Code {
 public:
  using Body = std::function<void()>;
  using LoopBody = std::function<void(const Expr& counter)>;

  /// A constant with a name like `hint`, unless the value is simple or has one.
  Expr let(const std::string& hint, const Expr& value);
  /// `pattern` declares a name, which stands as "@" in it, for something of `type`. A `stable` one
  /// is made once.
  Expr declare(const std::string& hint, const Type& type, const std::string& pattern,
               bool stable = true);
  Expr reference(const std::string& hint, const Expr& object);
  Expr array(const std::string& hint, const Type& element, const Exprs& items);
  Expr variable(const std::string& hint, const Expr& first);
  /// To a variable, or to a part of one.
  void assign(const Expr& target, const Expr& value);
  /// A statement that stays, without its semicolon.
  void run(const std::string& statement);
  void run(const Expr& action) { run(action.text()); }
  template <class... Part>
  void run(fmt::format_string<const Part&...> format,
           const Part&... parts) requires(sizeof...(Part) > 0) {
    run(fmt::format(format, parts...));
  }
  void comment(const std::string& text);

  void block(const std::string& head, const Body& body, const std::string& tail = "}");
  void when(const Expr& condition, const Body& then, const Body& otherwise = {});
  /// `pragma` is a line that goes before it. The body may not change the counter.
  void loop(const std::string& hint, const Expr& begin, const Expr& end, const Expr& step,
            const std::string& pragma, const LoopBody& body);
  /// A lambda that sees all in scope. `body` gives its result.
  Expr lambda(const std::string& hint, const std::string& parameters,
              const std::function<Expr()>& body);

  /// The statements that matter, indented by so many levels.
  std::string print(int depth) const;

 private:
  struct Statement {
    std::string text;
    /// It matters only if this name is used. Empty for a block's head and what always matters.
    std::string owner;
    /// The head of its block, or for an `else` that of the `if`.
    int parent;
    int depth;
    enum Role { kPlain, kHead, kTail, kComment } role = kPlain;
  };

  std::string unused_name(const std::string& hint);
  void add(std::string text, std::string owner, Statement::Role role = Statement::kPlain);
  void nest(const Body& body, const std::string& tail);
  std::vector<bool> find_needed() const;

  std::vector<Statement> statements_;
  std::vector<int> open_heads_;
  std::string open_lambda_;
  /// The constants in scope, by their values' text.
  std::vector<std::map<std::string, Expr>> scopes_{1};
  std::map<std::string, int> name_uses_;
};

}  // namespace headrace::emit
