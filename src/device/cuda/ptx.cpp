#include "device/cuda/ptx.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <span>
#include <string>
#include <unordered_map>

#include "codegen/source.hpp"

namespace headrace::device::cuda::ptx {
namespace {

using Words = std::span<const std::string_view>;

constexpr Register kLocalMemory = 0;
constexpr Register kCallParameters = 1;

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view("%$_.-:").find(c) != std::string_view::npos;
}

/// Removes a word or one other character from `rest`, with the spaces and comments before it.
std::string_view take_token(std::string_view& rest) {
  const auto skip_past = [&](std::string_view end) {
    rest.remove_prefix(std::min(rest.find(end, 2), rest.size() - end.size()) + end.size());
  };
  while (!rest.empty()) {
    if (std::isspace(static_cast<unsigned char>(rest[0])) != 0) {
      rest.remove_prefix(1);
    } else if (rest.starts_with("//")) {
      skip_past("\n");
    } else if (rest.starts_with("/*")) {
      skip_past("*/");
    } else {
      const auto length = std::ranges::find_if_not(rest, is_word_character) - rest.begin();
      const std::string_view token = rest.substr(0, std::max<std::size_t>(length, 1));
      rest.remove_prefix(token.size());
      return token;
    }
  }
  return {};
}

/// Of the operand that `words` begin with, its comma included.
std::size_t operand_length(Words words) {
  int depth = 0;
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (words[index] == "{" || words[index] == "[") ++depth;
    if (words[index] == "}" || words[index] == "]") --depth;
    if (words[index] == "," && depth == 0) return index + 1;
  }
  return words.size();
}

class ModuleReader {
 public:
  Module read(std::string_view text) {
    std::vector<std::string_view> statement;
    for (auto token = take_token(text); !token.empty(); token = take_token(text)) {
      if (token == ".entry" || token == ".func") numbers_.clear();
      if (token == ".local") has_local_memory_ = true;
      if (statement.empty() && (token == "{" || token == "}" || token.ends_with(':'))) continue;
      if (token != ";") {
        statement.push_back(token);
      } else if (!statement.empty()) {
        if (!statement[0].starts_with('.')) add({statement[0].begin(), token.end()}, statement);
        statement.clear();
      }
    }
    return std::move(module_);
  }

 private:
  void add(std::string_view text, Words words) {
    const bool guarded = words[0] == "@";
    const std::size_t opcode = guarded ? (words.size() > 1 && words[1] == "!" ? 3 : 2) : 0;
    if (opcode + 1 >= words.size()) return;
    Instruction instruction{text, words[opcode], guarded};
    words = words.subspan(opcode + 1);
    const Words first = words.first(operand_length(words));
    const Words rest = words.subspan(first.size());
    if (first[0] == "[") {
      const std::optional<Register> memory = memory_at(instruction, first);
      if (!memory) return;
      instruction.results = {*memory};
      instruction.guarded = true;  // the rest of that memory keeps its values
    } else {
      for (const Operand& result : operands_in(first)) {
        if (result.source) instruction.results.push_back(*result.source);
      }
    }
    if (instruction.name() != "ld") {
      instruction.operands = operands_in(rest);
    } else if (const std::optional<Register> memory = memory_at(instruction, rest)) {
      instruction.operands = {{{}, memory}};
    }
    module_.instructions.push_back(std::move(instruction));
  }

  std::optional<Register> memory_at(const Instruction& access, Words address) const {
    if (access.has("param")) {
      const bool is_kernels = address.size() > 1 && address[1].starts_with(codegen::kEntryPoint);
      return is_kernels ? std::nullopt : std::optional(kCallParameters);
    }
    const bool is_elsewhere = access.has("global") || access.has("shared") || access.has("const");
    return has_local_memory_ && !is_elsewhere ? std::optional(kLocalMemory) : std::nullopt;
  }

  std::vector<Operand> operands_in(Words words) {
    std::vector<Operand> operands;
    for (const std::string_view word : words) {
      if (word[0] == '-' || std::isdigit(static_cast<unsigned char>(word[0])) != 0) {
        const auto bits = std::strtoull(std::string(word).c_str(), nullptr, 0);
        operands.push_back({word, std::nullopt, static_cast<std::uint32_t>(bits)});
      } else if (is_word_character(word[0])) {
        const auto [known, is_new] = numbers_.try_emplace(word, module_.registers);
        if (is_new) ++module_.registers;
        operands.push_back({word, known->second});
      }
    }
    return operands;
  }

  Module module_{.instructions = {}, .registers = kCallParameters + 1};
  std::unordered_map<std::string_view, Register> numbers_;  // of the present function
  bool has_local_memory_ = false;
};

}  // namespace

bool Instruction::has(std::string_view qualifier) const {
  for (std::size_t dot = opcode.find('.'); dot != std::string_view::npos;) {
    const std::size_t next = opcode.find_first_of(".:", dot + 1);
    if (opcode.substr(dot + 1, next - dot - 1) == qualifier) return true;
    dot = next;
  }
  return false;
}

Module parse(std::string_view text) { return ModuleReader().read(text); }

}  // namespace headrace::device::cuda::ptx
