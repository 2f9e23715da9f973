#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace headrace::usercode {

/// The qualified names within a demangled type, without their template arguments:
/// `a::Mean<4, (a::Axis)1>::Part` has `a::Mean` and `a::Axis`.
std::vector<std::string> names_within(std::string_view demangled);

/// Rewrites what a demangler prints and a compiler would not accept.
std::string spell_type(std::string_view demangled);

}  // namespace headrace::usercode
