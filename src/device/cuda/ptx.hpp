// Reads the instructions of a PTX module, as far as following values through registers needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace headrace::device::cuda::ptx {

/// Numbered through the whole module. Symbols count as registers that nothing writes.
using Register = std::size_t;

struct Operand {
  /// Its place in the module's text.
  std::string_view text;
  /// Nothing for a literal.
  std::optional<Register> source;
  /// The low bits of an integer literal.
  std::uint32_t literal = 0;
};

struct Instruction {
  /// From its guard to its semicolon.
  std::string_view text;
  /// As in "max.relu.s32".
  std::string_view opcode;
  bool guarded = false;
  std::vector<Register> results{};
  std::vector<Operand> operands{};

  /// As in "max".
  std::string_view name() const { return opcode.substr(0, opcode.find('.')); }
  bool has(std::string_view qualifier) const;
};

/// The assembler may keep local memory and the parameters of calls in registers. So each of the
/// two is one register here, which stores write and loads read. Other loads have no operand.
struct Module {
  std::vector<Instruction> instructions;
  std::size_t registers = 0;
};

/// The result points into `text`.
Module parse(std::string_view text);

}  // namespace headrace::device::cuda::ptx
