#include "usercode/operator_arguments.hpp"

#include <algorithm>

namespace headrace::usercode {

Tokens parameters_of(const Tokens& directive) {
  Tokens names;
  if (directive.size() < 4 || macro_body(directive).size() + 3 == directive.size()) return names;
  for (const TokenSpan parameter : arguments_of(directive, 3)) {
    if (parameter.size() == 1) names.push_back(parameter[0]);
  }
  return names;
}

OperatorArguments::OperatorArguments(std::span<const Lexed* const> files) {
  for (const Lexed* file : files) {
    for (const Tokens& directive : file->directives) {
      if (directive.size() > 3 && directive[1] == "define")
        macros_.emplace(directive[2], &directive);
    }
  }
  if (macros_.empty()) return;
  for (const Lexed* file : files) note_passed(file->code);
  for (const auto& [name, macro] : macros_) note_passed(macro_body(*macro));
  for (const Lexed* file : files) follow(file->code, {});
  for (bool grown = true; grown;) {
    grown = false;
    for (const auto& [name, macro] : macros_) grown |= follow(macro_body(*macro), *macro);
  }
}

std::optional<DivisionSign> OperatorArguments::sign_at(TokenSpan code, std::size_t i,
                                                       const Tokens& macro) const {
  if (code[i] == "/" || code[i] == "%") {
    const bool assigns = token_at(code, i + 1) == "=";
    return DivisionSign{i + (assigns ? 2 : 1), assigns, false};
  }
  const auto found = parameters_.find({&macro, code[i]});
  if (found == parameters_.end()) return std::nullopt;
  if (spells(code, i + 1, "##") && token_at(code, i + 3) == "=")
    return DivisionSign{i + 4, true, true};
  return DivisionSign{i + 1, found->second, true};
}

void OperatorArguments::note_passed(TokenSpan code) {
  for (std::size_t i = 1; i < code.size(); ++i) {
    if (code[i] != "(" || !macros_.contains(code[i - 1])) continue;
    for (const std::size_t end = after_group(code, i); i + 1 < end; ++i) passed_.insert(code[i]);
  }
}

bool OperatorArguments::follow(TokenSpan code, const Tokens& macro) {
  const Tokens own = parameters_of(macro);
  bool grown = false;
  for (std::size_t i = 1; i < code.size(); ++i) {
    if (code[i] != "(") continue;
    // A parameter that is called may be any macro that is passed.
    const bool is_indirect = std::ranges::count(own, code[i - 1]) > 0;
    if (!is_indirect && !macros_.contains(code[i - 1])) continue;
    const std::vector<TokenSpan> arguments = arguments_of(code, i);
    for (std::size_t place = 0; place < arguments.size(); ++place) {
      const TokenSpan argument = arguments[place];
      const auto sign = argument.empty() ? std::nullopt : sign_at(argument, 0, macro);
      if (!sign || sign->end != argument.size()) continue;
      for (const auto& [name, callee] : macros_) {
        if (is_indirect ? !is_passed(name) : name != code[i - 1]) continue;
        const Tokens parameters = parameters_of(*callee);
        if (place >= parameters.size()) continue;
        followed_.insert(argument[0].data());
        const auto [entry, is_new] = parameters_.try_emplace({callee, parameters[place]});
        grown |= is_new || (sign->assigns && !entry->second);
        entry->second |= sign->assigns;
      }
    }
  }
  return grown;
}

}  // namespace headrace::usercode
