// One element's expression graph. Equal nodes are one, and operands come before their users.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "formula/number.hpp"
#include "graph/expression.hpp"

namespace headrace::formula {

using Id = int;
inline constexpr Id kNoId = -1;
inline constexpr int kMaxNodes = 1'000'000;

using Offsets = std::array<int, graph::kAxes>;

/// In the `offsets` of a sample whose reach is not stated.
inline constexpr int kAnyReach = -1;

/// No node is complex, and only leaves and casts are floats of 16 bits.
enum class Opcode : std::uint8_t {
  constant,  // `value`
  variable,  // `part` of the graph's variable `number`
  tap,       // `part` of the element of source `number` at `offsets`
  gather,    // the same at the indices in its operands
  index,     // along axis `number`
  step,
  cast,
  negate,
  add,
  subtract,
  multiply,
  divide,  // integers are truncated, and a divisor of 0 gives 0
  modulo,  // of that division
  minimum,
  maximum,  // NaN if either is
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shift_left,
  shift_right,  // by less than the type's bits
  less,
  less_equal,
  equal,
  select,
  call,     // of the `Ufunc` in `number`, as <cmath> has it
  require,  // its first operand; unless the second is true, the run fails with the third's `Fault`
  // A stage is given other nodes for the rest.
  sample,          // as a gather, at real coordinates, of order `value`; `offsets` are its reach
  element_number,  // in C order
  total_step,      // counts on through all the loops around the stage; 0 if there is none
  // Stored formulas know opcodes by number, so further ones follow.
  passed,  // `value`, which the kernel gets at run time
};

/// The most that a node depends on.
enum class Varies : std::uint8_t { never, by_run, by_place, by_data };

struct Node {
  Opcode opcode;
  DType type;
  /// 1 for an imaginary part.
  std::uint8_t part = 0;
  int number = 0;
  std::array<Id, graph::kAxes> operands{kNoId, kNoId, kNoId, kNoId};
  /// From the source's first axis.
  Offsets offsets{};
  Number value{};
  /// The graph sets it.
  Varies varies = Varies::never;

  std::span<const Id> inputs() const;
  /// With `copies[operand]` for each operand.
  Node with(const std::vector<Id>& copies) const;
  bool gathers() const { return opcode == Opcode::gather || opcode == Opcode::sample; }
  bool reads() const { return opcode == Opcode::tap || gathers(); }
  bool operator==(const Node&) const = default;
};

bool same_expression(const graph::Expression& a, const graph::Expression& b);

class Graph {
 public:
  /// Gives the equal node if there is one, or a simpler one with the same value.
  Id add(Node node);
  /// Of a size, or of a parameter of any type.
  int add_variable(const graph::ExpressionPtr& variable);

  const Node& operator[](Id id) const { return nodes_[id]; }
  Id size() const { return static_cast<Id>(nodes_.size()); }
  const std::vector<graph::ExpressionPtr>& variables() const { return variables_; }

  /// Gives a node's stand-in in this graph, or `kNoId` to have it copied.
  using Substitute = std::function<Id(Id)>;
  /// Copies `roots` of another graph, with what they need, and gives the copies.
  std::vector<Id> copy(const Graph& from, std::span<const Id> roots,
                       const Substitute& substitute = {});
  /// What `roots` need, themselves included, in rising order. It stops at a node that `is_given`.
  std::vector<Id> needed_by(std::span<const Id> roots,
                            const std::function<bool(Id)>& is_given = {}) const;

 private:
  struct Hash {
    std::size_t operator()(const Node& node) const;
  };

  std::vector<Node> nodes_;
  std::unordered_map<Node, Id, Hash> ids_;
  std::vector<graph::ExpressionPtr> variables_;
};

/// A node, with operators that add further ones. Operands have one type, which a `double` takes.
struct Value {
  Graph* graph;
  Id id;

  const Node& node() const { return (*graph)[id]; }
  DType type() const { return node().type; }
  bool is_constant() const { return node().opcode == Opcode::constant; }
  /// Whether it is that constant.
  bool is(double number) const;
  /// A constant of its type.
  Value like(double number) const;
  Value like(Value other) const { return other; }
  Value to(DType other) const;
};

Value constant(Graph& graph, DType type, Number value);
Value operation(Opcode opcode, Value a, Value b);
Value call(detail::Ufunc function, Value a);
Value call(detail::Ufunc function, Value a, Value b);
Value select(Value condition, Value yes, Value no);
Value lesser(Value a, Value b);
Value larger(Value a, Value b);
Value shifted_left(Value a, int bits);
Value shifted_right(Value a, int bits);
/// `fault` is an int32.
Value required(Value value, Value condition, Value fault);
/// A node that has no operands.
Value leaf(Graph& graph, Opcode opcode, DType type, int number = 0);
Value operator-(Value a);
Value operator~(Value a);

Value operator+(Value a, auto b) { return operation(Opcode::add, a, a.like(b)); }
Value operator-(Value a, auto b) { return operation(Opcode::subtract, a, a.like(b)); }
Value operator*(Value a, auto b) { return operation(Opcode::multiply, a, a.like(b)); }
Value operator/(Value a, auto b) { return operation(Opcode::divide, a, a.like(b)); }
Value operator&(Value a, auto b) { return operation(Opcode::bit_and, a, a.like(b)); }
Value operator|(Value a, auto b) { return operation(Opcode::bit_or, a, a.like(b)); }
Value operator^(Value a, auto b) { return operation(Opcode::bit_xor, a, a.like(b)); }
Value operator<(Value a, auto b) { return operation(Opcode::less, a, a.like(b)); }
Value operator>(Value a, auto b) { return a.like(b) < a; }
Value operator<=(Value a, auto b) { return operation(Opcode::less_equal, a, a.like(b)); }
Value operator>=(Value a, auto b) { return a.like(b) <= a; }
Value equals(Value a, auto b) { return operation(Opcode::equal, a, a.like(b)); }

}  // namespace headrace::formula
