#pragma once

#include "usercode/tokens.hpp"

namespace headrace::usercode {

/// How a demangler spells an unnamed namespace.
inline constexpr std::string_view kUnnamedNamespace = "(anonymous namespace)";

/// What a header declares, as far as its tokens tell without a compiler.
struct Declarations {
  /// The qualified names of the types it defines or specialises at namespace scope.
  Names types;
  /// The qualified names of its functions and constants, which may be template arguments.
  Names values;
  /// The names of variables of static storage that are not constant.
  Tokens mutable_globals;
};

Declarations find_declarations(const Tokens& code);

}  // namespace headrace::usercode
