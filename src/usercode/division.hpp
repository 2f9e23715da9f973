// Puts the guard of guards/division.hpp into the divisions of a user's text.
#pragma once

#include "usercode/editor.hpp"
#include "usercode/operator_arguments.hpp"
#include "usercode/tokens.hpp"

namespace headrace::usercode {

/// How far a text needs the guards. Each need includes those before it.
enum class Divides { never, in_its_text, in_a_library };

class DivisionGuard {
 public:
  /// All the files of a unit, which must outlive it.
  explicit DivisionGuard(std::span<const Lexed* const> files);

  Divides guard(const Lexed& file, Editor& editor) const;

 private:
  class Writer;

  void survey(TokenSpan code);

  OperatorArguments operators_;
  Names bit_fields_;
  Names constants_;
  bool passes_bit_fields_ = false;
  bool packs_ = false;
  bool overloads_quotient_ = false;
  bool overloads_remainder_ = false;
  bool macros_divide_ = false;
};

}  // namespace headrace::usercode
