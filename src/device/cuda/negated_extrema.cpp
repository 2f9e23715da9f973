#include "device/cuda/negated_extrema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "device/cuda/value_flow.hpp"

namespace headrace::device::cuda {
namespace {

using Instructions = std::vector<const ptx::Instruction*>;

Instructions signed_extrema(const ptx::Module& module, std::string_view name) {
  Instructions found;
  for (const ptx::Instruction& instruction : module.instructions) {
    if (instruction.name() == name && instruction.results.size() == 1 &&
        (instruction.has("s32") || instruction.has("s16")))
      found.push_back(&instruction);
  }
  return found;
}

bool is_in(const ptx::RegisterSet& set, const ptx::Operand& operand) {
  return operand.source && set[*operand.source];
}

/// Those of `extrema` that take a negation, and feed another of them or are fed by one.
Instructions at_risk(Instructions extrema, const ptx::ValueFlow& flow) {
  ptx::RegisterSet results(flow.negations().size());
  ptx::RegisterSet operands = results;
  for (const ptx::Instruction* extremum : extrema) {
    results[extremum->results[0]] = true;
    for (const ptx::Operand& operand : extremum->operands) {
      if (operand.source) operands[*operand.source] = true;
    }
  }
  results = flow.with_copies(results);
  operands = flow.with_originals(operands);
  std::erase_if(extrema, [&](const ptx::Instruction* extremum) {
    const auto takes = [&](const ptx::RegisterSet& set) {
      return std::ranges::any_of(extremum->operands,
                                 [&](const ptx::Operand& own) { return is_in(set, own); });
    };
    return !takes(flow.negations()) || !(operands[extremum->results[0]] || takes(results));
  });
  return extrema;
}

std::string with_guards(const ptx::Instruction& extremum, const ptx::RegisterSet& negations) {
  std::string guards;
  std::string instruction;
  const char* copied = extremum.text.data();
  int count = 0;
  for (const ptx::Operand& operand : extremum.operands) {
    if (!is_in(negations, operand)) continue;
    const std::string guarded = fmt::format("headrace_guarded{}", count++);
    guards +=
        fmt::format(".reg .{0} {1}; ld.const.{0} {1}, [headrace_zero]; xor.{0} {1}, {1}, {2}; ",
                    extremum.has("s16") ? "b16" : "b32", guarded, operand.text);
    instruction.append(copied, operand.text.begin()) += guarded;
    copied = operand.text.end();
  }
  return fmt::format("{{ {}{} }}", guards, instruction.append(copied, extremum.text.end()));
}

}  // namespace

std::optional<std::string> guard_negated_extrema(std::string_view module) {
  const ptx::Module parsed = ptx::parse(module);
  const Instructions minima = signed_extrema(parsed, "min");
  const Instructions maxima = signed_extrema(parsed, "max");
  if (minima.empty() && maxima.empty()) return std::nullopt;
  const ptx::ValueFlow flow(parsed);
  Instructions risky = at_risk(minima, flow);
  std::ranges::copy(at_risk(maxima, flow), std::back_inserter(risky));
  if (risky.empty()) return std::nullopt;

  std::ranges::sort(risky);
  // The host could write to a visible constant, so the assembler has to load it.
  std::string guarded = ".visible .const .align 4 .b32 headrace_zero = 0;\n";
  const char* copied = module.data();
  for (const ptx::Instruction* extremum : risky) {
    guarded.append(copied, extremum->text.begin()) += with_guards(*extremum, flow.negations());
    copied = extremum->text.end();
  }
  return guarded.append(copied, module.end());
}

}  // namespace headrace::device::cuda
