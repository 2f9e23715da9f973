// Runs a loop nest on symbols instead of numbers, into the functions that it calls.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis.hpp"

namespace headrace::translate {

/// A capture by its number, or a local variable or a temporary by a negative one.
using Object = int;

struct Value {
  /// Stands for a total that has been through another operator than its own.
  static constexpr int kSpoiled = -1;

  /// An integer, or a pointer's offset in bytes.
  Number number{};
  /// What it, or a pointer within it, may point into.
  std::set<Object> targets{};
  /// If not 0, the pointer is anywhere in so many bytes from `number` on.
  long span = 0;
  /// A pointer into one element, whose address has been looked up already.
  bool is_resolved = true;
  /// The targets within which it has moved since.
  std::set<Object> moved_within{};
  /// The sizes of the variable-length arrays that it points to, outermost first.
  std::vector<Number> sizes{};
  /// The reductions whose totals it depends on.
  std::set<int> totals{};

  bool operator==(const Value&) const = default;
};
/// Covers both.
Value either(Value one, const Value& other);

struct Place {
  Value pointer;
  CXType type;
  /// Reading it gives its address.
  bool decays;
};

/// Of an expression. With a value, the place has been read already.
struct Outcome {
  std::optional<Value> value{};
  std::optional<Place> place{};
};

/// Thrown on finding that the loop assigns an outside variable, which changes what its uses mean.
struct Assigned {
  std::string variable;
};

class Walker {
 public:
  Walker(const Nest& nest, Analysis& found);
  void run();

 private:
  struct Variable {
    Value value{};
    /// The loops from whose earlier iterations it may have its value.
    std::set<const Node*> carriers{};
  };
  using State = std::map<Object, Variable>;

  /// These only grow, and a loop is walked until they stop.
  struct LoopFacts {
    std::map<Object, Value> assigned;
    bool ends_early = false;
    bool moves_counter = false;

    bool operator==(const LoopFacts&) const = default;
  };
  struct Header {
    const Node* variable;
    /// Null for `++` and `--`.
    const Node* amount;
    bool subtracts;
    const Node* bound;
    /// With the variable on its left.
    std::string comparison;
  };
  struct Frame {
    CXCursor function;
    Value self;
    std::size_t first_loop;
    std::optional<Outcome> result{};
    std::optional<State> on_return{};
  };
  struct Jumps {
    int breaks = 0;
    int continues = 0;
    int returns = 0;

    bool operator==(const Jumps&) const = default;
  };

  // walk_memory.cpp
  Object local(CXCursor declaration, CXType type);
  Variable& variable(Object object);
  Place place_of(Object object, CXType type, bool decays) const;
  Place temporary(const Node& node, const Value& value);
  Value load(const Outcome& outcome, const Node& node);
  Value load(const Node& node) { return load(evaluate(node), node); }
  Value read(Object object, const Place& place, const Node& node);
  Value read_array(const Capture& array, const Place& place, const Node& node);
  void store(const Outcome& outcome, Value value, const Node& node);
  void write(Object object, const Place& place, const Value& value, const Node& node);
  void write_total(Object total, const Value& value, const Node& node);
  void assign(Object object, const Value& value, bool whole);
  void record(const Capture& array, const Place& place, bool writes, const Node& node);
  [[noreturn]] void refuse_unlisted(const Capture& array, const Node& node) const;
  bool is_whole(Object object, const Place& place) const;
  bool is_listed(Object object) const;
  bool may_point_into_listed(const Value& pointer) const;
  void merge(const State& other);
  std::set<int> totals_after(const Value& left, std::string_view operation,
                             const Value& right) const;

  // walk_expressions.cpp
  Outcome evaluate(const Node& node);
  Outcome captured(int number);
  Outcome named(const Node& node);
  Outcome member(const Node& node);
  Outcome converted(const Node& node, const Node& operand);
  Outcome subscript(const Node& node, const Node& base, const Node& index, CXType element);
  Value all_of(const Node& node);
  void require_same_element(const Value& pointer, CXType type, const Node& node) const;
  Place follow(Value pointer, CXType type, const Node& node, const Node* arrow_base = nullptr);

  // walk_operators.cpp
  Outcome unary(const Node& node);
  Outcome binary(const Node& node);
  Outcome conditional(const Node& node);
  Value operate(const Value& left, CXType left_type, std::string_view operation, const Value& right,
                CXType right_type, CXType result);

  // walk_calls.cpp
  Outcome call(const Node& node);
  Outcome call_library(const Node& node, const Node* object,
                       std::span<const Node* const> arguments);
  Outcome call_function(const Node& node, const Node& function, const Value& self,
                        std::span<const Node* const> arguments);
  void declare(const Node& declaration, const Outcome& initial);
  void give_back(const Node& statement);

  // walk_statements.cpp
  void execute(const Node& node);
  void declaration(const Node& node);
  void branch(const Node& node);
  void select(const Node& node);
  void jump(const Node& node);
  void range_loop(const Node& node);
  /// For code that may be skipped, depending on `condition`.
  void perhaps(const Value& condition, const std::function<void()>& walk);
  /// For code that may run any number of times.
  void repeat(const Node& node, const std::function<void(LoopFacts&)>& walk);
  void plain_loop(const Node& node, const Node* before, const Node& body, const Node* after);
  /// Refuses a value that depends on a total.
  void require_steady(const Value& value, const Node& node) const;

  // walk_counters.cpp
  void for_loop(const Node& node);
  std::optional<Header> header_of(const ForParts& parts) const;
  std::optional<Counter> count(const Node& loop, const Header& header, const Number& first);
  // walk_nest.cpp
  void outer_body(const Node& body);
  bool may_be_level(const Counter& counter);
  void find_levels();
  void find_collapsed();
  void settle_outside_variables();

  const Nest& nest_;
  Unit& unit_;
  Analysis& found_;
  Outside& outside_;

  CursorMap<Object> locals_;
  std::map<Object, CXType> local_types_;
  std::map<Object, Place> references_;
  std::map<Object, std::vector<Number>> declared_sizes_;
  std::map<const Node*, LoopFacts> facts_;
  std::set<const Node*> collapsed_;
  /// The loops that pass a variable from one iteration to the next.
  std::set<const Node*> carrying_;
  /// The loops that have effects between the start of their parent's body and their own.
  std::set<const Node*> after_effects_;
  /// The same since the start of their phase.
  std::set<const Node*> late_in_phase_;
  std::map<Object, std::set<const Node*>> stores_;
  std::map<Object, long> store_counts_;

  State state_;
  std::vector<Frame> frames_;
  /// The loops and switches around the walk, and the state at each one's start.
  std::vector<std::pair<const Node*, State>> open_;
  int within_ = Affine::kNoCounter;
  bool sure_ = true;
  Jumps jumps_;
  /// The totals that decide whether the walk gets here.
  std::set<int> control_;
  /// Counts what threads must not repeat: writes to arrays and totals, and long loops.
  long effects_ = 0;
  /// At the start of the innermost counted loop's body.
  long effects_before_body_ = 0;
  long effects_before_phase_ = 0;
  long writes_ = 0;
  long steps_ = 0;
};

/// The statement that a body ends with.
const Node& last_statement(const Node& body);
/// Of a declaration of a variable-length array or a pointer to one: each length, outermost first.
std::vector<const Node*> lengths_of(const Node& declaration);
/// `sign` is `+` or `-`.
Value advanced(Value pointer, CXType element, std::string_view sign, const Value& count);
/// A pointer to somewhere within `place`.
Value loosened(const Place& place);
Number as_type(const Number& number, CXType from, CXType to);

}  // namespace headrace::translate
