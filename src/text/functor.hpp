// Makes functors and operators from C++ that is given at run time.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/element.hpp"

namespace headrace::text {

struct Code {
  /// The statements of a call operator, or else the name of a struct that `header` defines.
  std::string text;
  bool names_struct = false;
  Files header{};
  /// For compile errors: what the code is, and where it was written.
  std::string origin{};
};

struct Signature {
  Members members;
  /// The names of the arguments, and the elements of those that read a field.
  Members reads;
  const Element* result;
  /// `result` is then the type of the items.
  bool emits = false;
};

/// A struct with these members, whose call operator is `code`. Equal code gives the same type.
const detail::Type& make_functor(const Code& code, const Signature& signature);
/// An operator on `a` and `b`. Unless `code` names a struct, its one member is its identity.
const detail::Type& make_operator(const Code& code, const Element& total);

/// The message of a `CompileError`, in which each place within a `Code` is given by its origin.
std::string point_into_code(std::string_view report);

}  // namespace headrace::text
