#include "formula/print.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "formula/functions.hpp"
#include "formula/nan_checks.hpp"
#include "formula/pairs.hpp"
#include "graph/fail.hpp"
#include "graph/types.hpp"

namespace headrace::formula {
namespace {

// NumPy's minimum and maximum give NaN if either operand is. Newer GPUs have that instruction, and
// need no `nan_if`. GCC would make branches of any `?:` in that.
constexpr std::string_view kFloatExtreme = R"(  static {0} {1}imum({0} a, {0} b) {{
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
    if constexpr (sizeof(a) == 4) {{
      float result = 0;
      asm("{1}.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(float(a)), "f"(float(b)));
      return result;
    }}
#endif
    return a {2} b ? a : b;
  }}
)";
constexpr std::string_view kNanIf = R"(  static bool has_nan({0} a, {0} b) {{
#ifdef __CUDACC_RTC__
    return (a != a) | (b != b);
#else
    return __builtin_isunordered(a, b);
#endif
  }}
  static {0} nan_if(bool is_nan, {0} x) {{
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
    if constexpr (sizeof(x) == 4) return x;
#endif
    return __builtin_bit_cast({0}, __builtin_bit_cast({1}, x) | ({2} & -{1}(is_nan)));
  }}
)";
// On a condition that is the same for a whole run, GCC would copy the loop or leave it scalar.
constexpr std::string_view kZeroUnless = R"(  static {0} zero_unless(bool keeps, {0} x) {{
    return __builtin_bit_cast({0}, __builtin_bit_cast({1}, x) & -{1}(keeps));
  }}
)";

// Left to itself NVRTC would narrow these to 16 bits, and then mask each result. That also keeps
// the assembler from joining two into one instruction.
constexpr std::string_view kNarrowExtreme = R"(  static {0} {1}imum({0} a, {0} b) {{
#ifdef __CUDACC_RTC__
    int result = 0;
    asm("{1}.s32 %0, %1, %2;" : "=r"(result) : "r"(int(a)), "r"(int(b)));
    __builtin_assume(result >= {3} && result <= {4});
    return static_cast<{0}>(result);
#else
    return a {2} b ? a : b;
#endif
  }}
)";

// A GPU saturates for free.
constexpr std::string_view kSaturated = R"(  static {0} to_{1}({2} x) {{
#ifndef __CUDACC_RTC__
{3}#else
    return headrace::saturate_cast<{0}>(x);
#endif
  }}
)";

// A CPU's ways. Each takes the integer type, its ends as floats, and its ends as integers.

// For a loop that cannot be vectorised anyway.
constexpr std::string_view kSaturateByBranch =
    R"(    if (x > {1} && x < {2}) return static_cast<{0}>(x);
    return x > 0 ? {4} : x < 0 ? {3} : 0;
)";
// The float holds both ends.
constexpr std::string_view kSaturateByClamp = R"(    x = x > {1} ? x : x < 0 ? {1} : 0;
    return static_cast<{0}>(static_cast<int>(x < {4} ? x : {4}));
)";
// The same from a double to an int. GCC converts constant ends apart, and narrows a mask for each.
constexpr std::string_view kSaturateBySign = R"(    const double size = __builtin_fabs(x);
    const double end = 2147483647.5 - __builtin_copysign(0.5, x);
    const double within = size < end ? size : end;
    return static_cast<int>(__builtin_copysign(size == size ? within : end - end, x));
)";
constexpr std::string_view kSaturateByMasks =
    R"(    const {0} within = static_cast<{0}>(__builtin_fabsf(x) < {2} ? x : 0);
    return within | (x >= {2} ? {4} : 0) | (x <= {1} ? {3} : 0);
)";

std::string spelling_of(DType type) { return graph::type_name(type_of(type)); }

/// The integer that holds a float's bits.
const char* word_for(DType type) { return type == DType::float64 ? "long" : "int"; }

/// A narrow integer may overflow into an `int`, and is wrapped only where a user needs that.
DType variable_type(DType type) {
  return is_integer(type) && bytes_of(type) < 4 ? DType::int32 : type;
}

std::string real_literal(double value, DType type) {
  const bool is_double = type == DType::float64;
  if (!std::isfinite(value)) {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    return fmt::format("{}(__builtin_bit_cast(float, {:#x}U))", spelling_of(type), bits);
  }
  std::string text = is_double ? fmt::to_string(value) : fmt::to_string(static_cast<float>(value));
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  if (!is_double) text += 'f';
  return bytes_of(type) == 2 ? fmt::format("{}({})", spelling_of(type), text) : text;
}

std::string literal(Number value, DType type) {
  if (type == DType::boolean) return value.bits != 0 ? "true" : "false";
  if (is_float(type)) return real_literal(value.real(), type);
  const DType own = variable_type(type);
  const char* suffix = bytes_of(own) == 8 ? "L" : "";
  if (is_unsigned(own)) return fmt::format("{}U{}", value.bits, suffix);
  if (value.integer() > lowest_of(own)) return fmt::format("{}{}", value.integer(), suffix);
  return fmt::format("({}{} - 1)", value.integer() + 1, suffix);
}

/// The values that an integer's variable may hold.
struct Interval {
  long double low = 0;
  long double high = 0;

  static Interval of(DType type) { return {lowest_of(type), highest_of(type)}; }
  bool fits(DType type) const { return low >= lowest_of(type) && high <= highest_of(type); }
};

class Printer {
 public:
  explicit Printer(const Formula& formula) : formula_(formula), graph_(formula.graph) {}

  Printed print() {
    std::string members;
    for (Id id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const long double value = exact(node.value, node.type);
      const bool is_constant = node.opcode == Opcode::constant;
      intervals_.push_back(is_constant ? Interval{value, value} : Interval::of(node.type));
      names_.push_back(is_constant ? literal(node.value, node.type) : fmt::format("v{}", id));
      if (bytes_of(node.type) == 2 && is_float(node.type)) includes_.insert("headrace/numbers.hpp");
      if (node.varies <= Varies::by_run) continue;
      const std::string text = expression(id);
      // A CPU's vectors gather words, which it would narrow only to widen them again.
      const bool is_wide = needs_wrapping(id) || node.gathers();
      const DType type = is_wide ? variable_type(node.type) : node.type;
      body_ += fmt::format("    const {} v{} = {};\n", spelling_of(type), id, text);
    }
    for (const Id member : formula_.members)
      members += fmt::format("  {} v{};\n", spelling_of(graph_[member].type), member);
    for (const std::string& helper : helpers_) members += helper;
    members += fmt::format("  auto operator()({}) const {{\n{}    return {};\n  }}\n", parameters(),
                           body_, results());
    if (formula_.takes_pairs) members += print_pairs(formula_);
    std::string includes;
    for (const std::string_view header : includes_)
      includes += fmt::format("#include <{}>\n", header);
    return {includes, members};
  }

 private:
  std::string parameters() const {
    std::vector<std::string> list;
    list.reserve(formula_.sources.size() + 2);
    for (std::size_t source = 0; source < formula_.sources.size(); ++source)
      list.push_back(fmt::format("auto a{}", source));
    if (formula_.uses_index) list.emplace_back("auto position");
    if (formula_.uses_step) list.emplace_back("long step");
    return fmt::to_string(fmt::join(list, ", "));
  }

  std::string results() {
    std::vector<std::string> list;
    for (const auto& [type, parts] : formula_.results) {
      if (is_complex(type)) {
        includes_.insert("complex");
        list.push_back(
            fmt::format("{}({}, {})", spelling_of(type), names_[parts[0]], names_[parts[1]]));
      } else {
        list.push_back(fmt::format("static_cast<{}>({})", spelling_of(type), names_[parts[0]]));
      }
    }
    if (list.size() == 1) return list[0];
    includes_.insert("headrace/operators.hpp");
    return fmt::format("{}({})", result_type(formula_).mangled_name, fmt::join(list, ", "));
  }

  bool needs_wrapping(Id id) const {
    return is_integer(graph_[id].type) && !intervals_[id].fits(graph_[id].type);
  }
  /// The node's true value, and the bounds of that.
  std::string wrapped(Id id) const {
    if (!needs_wrapping(id)) return names_[id];
    return fmt::format("int(static_cast<{}>({}))", spelling_of(graph_[id].type), names_[id]);
  }
  Interval wrapped_interval(Id id) const {
    return needs_wrapping(id) ? Interval::of(graph_[id].type) : intervals_[id];
  }

  std::string read(const Node& node) {
    const auto [type, rank] = formula_.sources[node.number];
    std::vector<std::string> place;
    for (int axis = 0; axis < rank; ++axis) {
      if (node.opcode == Opcode::gather) {
        place.push_back(wrapped(node.operands[axis]));
      } else if (node.offsets != Offsets{}) {
        place.push_back(fmt::to_string(node.offsets[axis]));
      }
    }
    if (is_complex(type)) includes_.insert("complex");
    const char* part = !is_complex(type) ? "" : node.part == 0 ? ".real()" : ".imag()";
    return fmt::format("a{}({}){}", node.number, fmt::join(place, ", "), part);
  }

  bool is_parity(Id id) const {
    const Node& node = graph_[id];
    return is_integer(node.type) && node.opcode == Opcode::bit_and &&
           graph_[node.operands[1]].opcode == Opcode::constant &&
           graph_[node.operands[1]].value.bits == 1;
  }
  bool is_bit(Id id) const {
    return is_parity(id) || (graph_[id].opcode == Opcode::constant && graph_[id].value.bits <= 1);
  }
  /// GCC would make a plain test of that bit a conversion to bool, which it cannot vectorise.
  static std::string is_odd(const std::string& number) {
    return fmt::format("int(unsigned({}) << 31) < 0", number);
  }

  std::string cast(Id id) {
    const DType to = graph_[id].type;
    const Id operand = graph_[id].operands[0];
    const DType from = graph_[operand].type;
    if (is_float(from) && is_integer(to)) {
      includes_.insert("headrace/numbers.hpp");
      const auto end = [&](long double value) {
        return literal(convert(Number::of(value), DType::float64, to), to);
      };
      const auto [low, high] = Interval::of(to);
      const std::string_view way = has_faults_ || !holds_all(DType::int32, to) ? kSaturateByBranch
                                   : from == DType::float64 && to == DType::int32 ? kSaturateBySign
                                   : holds_all(from, to)                          ? kSaturateByClamp
                                                         : kSaturateByMasks;
      const std::string on_cpu =
          fmt::format(fmt::runtime(way), spelling_of(to), real_literal(low, from),
                      real_literal(high + 1, from), end(low), end(high));
      helpers_.insert(
          fmt::format(kSaturated, spelling_of(to), name_of(to), spelling_of(from), on_cpu));
      return fmt::format("to_{}({})", name_of(to), names_[operand]);
    }
    if (to == DType::boolean && is_parity(operand)) return is_odd(names_[operand]);
    if (!is_float(from) && wrapped_interval(operand).fits(to))
      intervals_[id] = wrapped_interval(operand);
    return fmt::format("static_cast<{}>({})", spelling_of(to), wrapped(operand));
  }

  /// A sum, a difference or a product. A signed overflow would be undefined.
  std::string arithmetic(Id id, char sign, const std::string& left, Interval a, Id right) {
    const DType type = variable_type(graph_[id].type);
    const Interval b = intervals_[right];
    const auto [least, most] =
        std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    const Interval result = sign == '+'   ? Interval{a.low + b.low, a.high + b.high}
                            : sign == '-' ? Interval{a.low - b.high, a.high - b.low}
                                          : Interval{least, most};
    intervals_[id] = result.fits(type) ? result : Interval::of(type);
    if (!is_signed(type) || result.fits(type))
      return fmt::format("{} {} {}", left, sign, names_[right]);
    return fmt::format("{0}(static_cast<unsigned {0}>({1}) {2} {3})", spelling_of(type), left, sign,
                       names_[right]);
  }

  /// Takes the low bits of its operands alone.
  std::string bitwise(Id id, char sign) {
    const Id a = graph_[id].operands[0];
    const Id b = graph_[id].operands[1];
    if (needs_wrapping(a) || needs_wrapping(b)) intervals_[id] = Interval::of(DType::int32);
    return fmt::format("{} {} {}", names_[a], sign, names_[b]);
  }

  std::string extreme(Id id, const char* name, char sign) {
    const Node& node = graph_[id];
    Id a = node.operands[0];
    Id b = node.operands[1];
    const auto is_plain = [&](Id operand) {
      return graph_[operand].opcode == Opcode::constant && !std::isnan(intervals_[operand].low);
    };
    // This gives `b` if that is NaN.
    if (is_plain(b)) std::swap(a, b);
    if (variable_type(node.type) != node.type) {
      const auto [low, high] = Interval::of(node.type);
      helpers_.insert(fmt::format(kNarrowExtreme, spelling_of(node.type), name, sign,
                                  static_cast<int>(low), static_cast<int>(high)));
      return fmt::format("{0}imum(static_cast<{1}>({2}), static_cast<{1}>({3}))", name,
                         spelling_of(node.type), names_[a], names_[b]);
    }
    if (!is_unchecked_extreme(graph_, id))
      return fmt::format("{0} {2} {1} ? {0} : {1}", wrapped(a), wrapped(b), sign);
    helpers_.insert(fmt::format(kFloatExtreme, spelling_of(node.type), name, sign));
    const std::string plain = fmt::format("{}imum({}, {})", name, names_[a], names_[b]);
    return nan_checks_.contains(id) ? checked(plain, node.type, nan_checks_.at(id)) : plain;
  }

  std::string checked(const std::string& extreme, DType type, const std::vector<Id>& values) {
    helpers_.insert(fmt::format(kNanIf, spelling_of(type), word_for(type),
                                type == DType::float32 ? "0x7FC00000" : "0x7FF8000000000000"));
    std::vector<std::string> tests;
    // One comparison tests two values.
    for (std::size_t first = 0; first < values.size(); first += 2) {
      tests.push_back(fmt::format("has_nan({}, {})", names_[values[first]],
                                  names_[values[std::min(first + 1, values.size() - 1)]]));
    }
    return fmt::format("nan_if({}, {})", fmt::join(tests, " | "), extreme);
  }

  std::string choice(const Node& node) {
    const auto [condition, yes, no, unused] = node.operands;
    const bool masks = is_float(node.type) && graph_[condition].varies == Varies::by_run &&
                       graph_[no].opcode == Opcode::constant && graph_[no].value.bits == 0;
    if (!masks) return fmt::format("{} ? {} : {}", names_[condition], names_[yes], names_[no]);
    helpers_.insert(fmt::format(kZeroUnless, spelling_of(node.type), word_for(node.type)));
    return fmt::format("zero_unless({}, {})", names_[condition], names_[yes]);
  }

  std::string quotient(const Node& node) {
    const auto [a, b, unused, last] = node.operands;
    int exponent = 0;
    const bool is_product = graph_[b].opcode == Opcode::constant &&
                            std::abs(std::frexp(intervals_[b].low, &exponent)) == 0.5;
    if (is_product || (is_reciprocal(graph_, node) && formula_.cost.branches > 0))
      return fmt::format("{} / {}", names_[a], names_[b]);
    // The division guard passes over literals, unless they are in parentheses.
    return fmt::format("({}) / ({})", names_[a], names_[b]);
  }

  std::string call(const Node& node) {
    includes_.insert("math.h");
    std::vector<std::string> arguments;
    for (const Id operand : node.inputs()) arguments.push_back(names_[operand]);
    return fmt::format("{}{}({})", math_function(static_cast<detail::Ufunc>(node.number))->name,
                       node.type == DType::float32 ? "f" : "", fmt::join(arguments, ", "));
  }

  /// Also narrows or widens the node's interval, which begins as its type's.
  std::string expression(Id id) {
    const Node& node = graph_[id];
    const auto [a, b, c, unused] = node.operands;
    const auto infix = [&, a = a, b = b](const char* sign) {
      return fmt::format("{} {} {}", wrapped(a), sign, wrapped(b));
    };
    const auto may_overflow = [&] { intervals_[id] = Interval::of(variable_type(node.type)); };
    switch (node.opcode) {
      case Opcode::constant:
      case Opcode::variable:
      case Opcode::passed:
        break;
      case Opcode::tap:
      case Opcode::gather:
        return read(node);
      case Opcode::index:
        return fmt::format("position[{}]", node.number);
      case Opcode::step:
        return "step";
      case Opcode::cast:
        return cast(id);
      case Opcode::negate:
        return is_float(node.type) ? '-' + names_[a] : arithmetic(id, '-', "0", {}, a);
      case Opcode::add:
        return arithmetic(id, '+', names_[a], intervals_[a], b);
      case Opcode::subtract:
        return arithmetic(id, '-', names_[a], intervals_[a], b);
      case Opcode::multiply:
        return arithmetic(id, '*', names_[a], intervals_[a], b);
      case Opcode::divide:
        if (node.type == DType::float32) return quotient(node);
        if (is_signed(node.type) && wrapped_interval(b).low < 0) may_overflow();
        return infix("/");
      case Opcode::modulo:
        return infix("%");
      case Opcode::minimum:
        return extreme(id, "min", '<');
      case Opcode::maximum:
        return extreme(id, "max", '>');
      case Opcode::bit_and:
        return bitwise(id, '&');
      case Opcode::bit_or:
        return bitwise(id, '|');
      case Opcode::bit_xor:
        return bitwise(id, '^');
      case Opcode::bit_not:
        may_overflow();
        return (node.type == DType::boolean ? '!' : '~') + names_[a];
      case Opcode::shift_left:
        may_overflow();
        return infix("<<");
      case Opcode::shift_right:
        return infix(">>");
      case Opcode::less:
        return infix("<");
      case Opcode::less_equal:
        return infix("<=");
      case Opcode::equal:
        if ((is_parity(a) && is_bit(b)) || (is_bit(a) && is_parity(b)))
          return fmt::format("!({})", is_odd(infix("^")));
        return infix("==");
      case Opcode::select:
        intervals_[id] = {std::min(intervals_[b].low, intervals_[c].low),
                          std::max(intervals_[b].high, intervals_[c].high)};
        return choice(node);
      case Opcode::call:
        return call(node);
      case Opcode::require:
        intervals_[id] = intervals_[a];
        body_ += fmt::format("    if (!{}) position.report({});\n", names_[b], names_[c]);
        return names_[a];
      case Opcode::sample:
      case Opcode::element_number:
      case Opcode::total_step:
        fail<InternalError>("a formula has a node that was not lowered");
    }
    return names_[id];
  }

  const Formula& formula_;
  const Graph& graph_;
  const bool has_faults_ = contains(formula_, Opcode::require);
  const std::map<Id, std::vector<Id>> nan_checks_ = nan_checks_of(formula_);
  /// By node. Only integers' intervals mean anything.
  std::vector<std::string> names_;
  std::vector<Interval> intervals_;
  std::set<std::string_view> includes_;
  std::set<std::string> helpers_;
  std::string body_;
};

}  // namespace

Printed print(const Formula& formula) { return Printer(formula).print(); }

const detail::Type& result_type(const Formula& formula) {
  if (formula.results.size() == 1) return type_of(formula.results[0].type);
  std::vector<std::string> names;
  names.reserve(formula.results.size());
  for (const Result& result : formula.results) names.push_back(spelling_of(result.type));
  return graph::spelt_type(fmt::format("headrace::Results<{}>", fmt::join(names, ", ")),
                           formula.result_layout.size, formula.result_layout.alignment);
}

}  // namespace headrace::formula
