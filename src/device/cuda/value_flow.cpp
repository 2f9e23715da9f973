#include "device/cuda/value_flow.hpp"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>

namespace headrace::device::cuda::ptx {
namespace {

constexpr std::size_t kMostTerms = 16;
constexpr std::uint32_t kMinusOne = ~0U;

/// A register, and how often it had been written by then.
using Variable = std::pair<Register, int>;
using Terms = std::map<Variable, std::uint32_t>;

/// A sum of multiples of variables, modulo 2^32.
struct LinearForm {
  Terms terms{};
  std::uint32_t constant = 0;

  LinearForm plus(const LinearForm& other, std::uint32_t factor = 1) const {
    LinearForm sum = *this;
    sum.constant += factor * other.constant;
    for (const auto& [variable, multiple] : other.terms) {
      sum.terms[variable] += factor * multiple;
      if (sum.terms[variable] == 0) sum.terms.erase(variable);
    }
    return sum;
  }
  LinearForm times(std::uint32_t factor) const { return LinearForm{}.plus(*this, factor); }
  bool subtracts() const {
    return std::ranges::any_of(terms, [](const auto& term) { return term.second >> 31U != 0; });
  }
  bool operator<(const LinearForm& other) const {
    return std::tie(constant, terms) < std::tie(other.constant, other.terms);
  }
};

bool is_named(const Instruction& instruction, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, instruction.name()) != names.end();
}

bool computes_floats(const Instruction& instruction) {
  return instruction.opcode.find(".f") != std::string_view::npos &&
         !is_named(instruction, {"ld", "st"});
}

/// The operands of which the result is one, whatever their values.
std::span<const Operand> choices_of(const Instruction& instruction) {
  const std::span operands(instruction.operands);
  if (is_named(instruction, {"mov", "ld", "st"})) return operands;
  return is_named(instruction, {"selp", "slct"}) && operands.size() > 2 ? operands.first(2)
                                                                        : operands.first(0);
}

/// Those that are constant on some path, as a loop's counter is once the loop is unrolled.
RegisterSet possible_constants(const Module& module) {
  RegisterSet constants(module.registers);
  const auto is_constant = [&](const Operand& own) {
    return !own.source || constants[*own.source];
  };
  for (bool grew = true; std::exchange(grew, false);) {
    for (const Instruction& instruction : module.instructions) {
      const std::span choices = choices_of(instruction);
      if (choices.empty() ? instruction.operands.empty() ||
                                !std::ranges::all_of(instruction.operands, is_constant)
                          : std::ranges::none_of(choices, is_constant))
        continue;
      for (const Register result : instruction.results) {
        grew |= !constants[result];
        constants[result] = true;
      }
    }
  }
  return constants;
}

/// Goes once through a module, and expresses each result as a linear form.
class LinearEvaluation {
 public:
  explicit LinearEvaluation(const Module& module)
      : negations(module.registers),
        constants_(possible_constants(module)),
        writers_(module.registers),
        writes_(module.registers),
        forms_(module.registers) {
    for (const Instruction& instruction : module.instructions) {
      for (const Register result : instruction.results)
        writers_[result] += instruction.guarded ? 2 : 1;
    }
    for (const Instruction& instruction : module.instructions) evaluate(instruction);
    for (const auto& [result, form] : differences_) {
      const LinearForm rest = without_constants(form);
      const bool is_exact = rest.terms.size() == form.terms.size();
      if (read_.contains(form.times(kMinusOne)) ||
          (!is_exact && rest.subtracts() && read_parts_.contains(rest.times(kMinusOne).terms)))
        negations[result] = true;
    }
  }

  RegisterSet negations;
  /// From the original to the copy.
  std::vector<std::pair<Register, Register>> copies;

 private:
  LinearForm form_of(const Operand& operand) const {
    if (!operand.source) return {.constant = operand.literal};
    const Register source = *operand.source;
    return forms_[source].value_or(LinearForm{{{{source, writes_[source]}, 1}}});
  }

  LinearForm without_constants(LinearForm form) const {
    std::erase_if(form.terms, [&](const auto& term) { return constants_[term.first.first]; });
    return form;
  }

  /// It may be any constant at all, which a literal cannot.
  bool is_unknown_constant(const LinearForm& form) const {
    return !form.terms.empty() && without_constants(form).terms.empty();
  }

  static std::optional<LinearForm> linear_result(const Instruction& instruction,
                                                 std::span<const LinearForm> in) {
    const std::string_view name = instruction.name();
    if (instruction.results.size() != 1 || instruction.has("hi")) return std::nullopt;
    if (in.size() == 1) {
      if (name == "mov" || name == "cvt") return in[0];
      if (name == "neg") return in[0].times(kMinusOne);
      if (name == "not") return in[0].plus({.constant = 1}).times(kMinusOne);
    } else if (in.size() > 1) {
      if (name == "add") return in[0].plus(in[1]);
      if (name == "sub") return in[0].plus(in[1], kMinusOne);
      if (name == "shl" && in[1].terms.empty() && in[1].constant < 32)
        return in[0].times(1U << in[1].constant);
      if (is_product(instruction) && (in[0].terms.empty() || in[1].terms.empty())) {
        const std::size_t factor = in[0].terms.empty() ? 0 : 1;
        return (in.size() > 2 ? in[2] : LinearForm{}).plus(in[1 - factor], in[factor].constant);
      }
    }
    return std::nullopt;
  }

  static bool is_product(const Instruction& instruction) {
    return is_named(instruction, {"mul", "mad", "mul24", "mad24"});
  }

  void evaluate(const Instruction& instruction) {
    std::vector<LinearForm> in;
    std::optional<LinearForm> form;
    if (!computes_floats(instruction)) {
      for (const Operand& operand : instruction.operands) in.push_back(form_of(operand));
      form = linear_result(instruction, in);
    }
    if (form) {
      for (const LinearForm& operand : in) {
        read_.insert(operand);
        read_parts_.insert(without_constants(operand).terms);
      }
    }
    for (const Register result : instruction.results) {
      if (form) {
        follow_linear(*form, result);
      } else if (!in.empty()) {
        follow_other(instruction, in, result);
      }
      ++writes_[result];
      if (form && writers_[result] == 1 && form->terms.size() <= kMostTerms) forms_[result] = form;
    }
    if (form && is_named(instruction, {"mov", "cvt"}) && instruction.operands[0].source)
      copies.emplace_back(*instruction.operands[0].source, instruction.results[0]);
  }

  void follow_linear(const LinearForm& form, Register result) {
    if (form.subtracts()) differences_.emplace_back(result, form);
    const Terms rest = without_constants(form).terms;
    for (const auto& [variable, multiple] : rest.empty() ? form.terms : rest) {
      const bool others_may_vanish = form.terms.size() > 1 ? rest.size() <= 1 : form.constant == 0;
      if (multiple == 1 && others_may_vanish) copies.emplace_back(variable.first, result);
    }
  }

  void follow_other(const Instruction& instruction, std::span<const LinearForm> in,
                    Register result) {
    const bool has_unknown =
        std::ranges::any_of(in, [&](const LinearForm& form) { return is_unknown_constant(form); });
    if (has_unknown && (is_product(instruction) || instruction.name() == "div"))
      negations[result] = true;
    // With the right constant, or with bits that are known, these change nothing.
    const bool may_copy =
        is_named(instruction, {"and", "or", "xor", "shl", "shr", "bfe", "prmt"}) ||
        (has_unknown && is_named(instruction, {"min", "max"}));
    for (const Operand& operand :
         may_copy ? std::span(instruction.operands) : choices_of(instruction)) {
      if (operand.source) copies.emplace_back(*operand.source, result);
    }
  }

  RegisterSet constants_;
  std::vector<int> writers_;
  std::vector<int> writes_;
  std::vector<std::optional<LinearForm>> forms_;  // of registers that have one value for good
  std::vector<std::pair<Register, LinearForm>> differences_;
  /// The operands of linear instructions: whole, and without what may be constant.
  std::set<LinearForm> read_;
  std::set<Terms> read_parts_;
};

RegisterSet reachable(RegisterSet set, const std::vector<std::vector<Register>>& edges) {
  std::vector<Register> open;
  for (Register member = 0; member < set.size(); ++member) {
    if (set[member]) open.push_back(member);
  }
  while (!open.empty()) {
    const Register from = open.back();
    open.pop_back();
    for (const Register to : edges[from]) {
      if (!set[to]) open.push_back(to);
      set[to] = true;
    }
  }
  return set;
}

}  // namespace

ValueFlow::ValueFlow(const Module& module)
    : copies_(module.registers), originals_(module.registers) {
  const LinearEvaluation evaluation(module);
  for (const auto& [original, copy] : evaluation.copies) {
    copies_[original].push_back(copy);
    originals_[copy].push_back(original);
  }
  negations_ = with_copies(evaluation.negations);
}

RegisterSet ValueFlow::with_copies(RegisterSet set) const {
  return reachable(std::move(set), copies_);
}

RegisterSet ValueFlow::with_originals(RegisterSet set) const {
  return reachable(std::move(set), originals_);
}

}  // namespace headrace::device::cuda::ptx
