// Puts the guard of guards/division.hpp into the divisions of a user's text.
#pragma once

#include "usercode/editor.hpp"
#include "usercode/tokens.hpp"

namespace headrace::usercode {

/// How far a text needs the guards. Each need includes those before it.
enum class Divides { never, in_its_text, out_of_reach };

class DivisionGuard {
 public:
  /// Each of these is called for all the files of a unit, before the next.
  void note_macros(const Lexed& file);
  void survey(const Lexed& file);
  Divides guard(const Lexed& file, Editor& editor) const;

 private:
  void survey(TokenSpan code);
  Divides guard(TokenSpan code, Editor& editor) const;
  bool guard_operator(TokenSpan code, std::size_t i, Editor& editor) const;
  bool guard_assignment(TokenSpan code, std::size_t i, Editor& editor) const;
  bool starts_bit_field(TokenSpan code, std::size_t i) const;

  Names bit_fields_;
  Names macros_;
  /// The tokens in the arguments of macros.
  Names passed_;
  bool packs_ = false;
  bool overloads_quotient_ = false;
  bool overloads_remainder_ = false;
  bool macros_divide_ = false;
};

}  // namespace headrace::usercode
