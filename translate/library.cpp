#include "library.hpp"

#include <map>

#include "edits.hpp"

namespace headrace::translate {
namespace {

/// Each also with an `f` after it. These are what usercode/prelude/cmath.hpp has.
constexpr std::string_view kMath =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 "
    "expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb isfinite isinf isnan isnormal j0 "
    "j1 ldexp lerp lgamma llrint llround log log10 log1p log2 logb lrint lround modf nearbyint "
    "nextafter pow remainder rint round scalbn signbit sin sincos sinh sqrt tan tanh tgamma trunc "
    "y0 y1";
constexpr std::string_view kComplexMath =
    "abs arg conj cos cosh exp imag log norm polar pow real sin sinh sqrt";

/// Whether `name` is in `list`, perhaps after losing the `f` of a function for floats.
bool has_function(std::string_view list, std::string_view name) {
  return is_one_of(name, list) ||
         (name.ends_with('f') && is_one_of(name.substr(0, name.size() - 1), list));
}

bool works_on_complex(CXCursor function) {
  return spelling(type_of(function)).find("complex<") != std::string::npos;
}

}  // namespace

bool Library::require_function(CXCursor function, const std::string& name) {
  if (works_on_complex(function)) {
    headers_.insert("complex");
    return is_one_of(name, kComplexMath) || is_one_of(name, "swap operator\"\"i") ||
           (name.starts_with("operator") && !is_one_of(name, "operator<< operator>>"));
  }
  const char* header = has_function(kMath, name)           ? "cmath"
                       : is_one_of(name, "abs labs llabs") ? "cstdlib"
                       : is_one_of(name, "min max clamp")  ? "algorithm"
                       : is_one_of(name, "memcpy memset")  ? "cstring"
                       : name == "swap"                    ? "utility"
                                                           : nullptr;
  if (header != nullptr) headers_.insert(header);
  return header != nullptr;
}

void Library::require(CXCursor declaration, const Node& use) {
  const std::string name = name_of(declaration);
  const CXCursor parent = clang_getCursorSemanticParent(declaration);
  const CXType type = type_of(declaration);
  if (declaration.kind == CXCursor_TypedefDecl || declaration.kind == CXCursor_TypeAliasDecl) {
    if (is_integer(type) || is_real(type)) {
      if (qualified_name(declaration) != name) {
        headers_.insert("cstdint");
      } else if (!is_one_of(name, "size_t ptrdiff_t")) {
        definitions_.insert(fmt::format("typedef {} {};\n", unqualified(type), name));
      }
      return;
    }
  } else if (is_class(declaration.kind) || is_class(parent.kind)) {
    const std::string owner = is_class(declaration.kind) ? name : name_of(parent);
    const bool is_plain =
        !is_function(declaration.kind) || declaration.kind == CXCursor_Constructor;
    if (name == "operator[]" && is_one_of(owner, "vector span")) return;
    if (qualified_name(declaration).starts_with("std::") &&
        (is_one_of(owner, "complex numeric_limits") ||
         (owner == "array" && (is_plain || is_one_of(name, "operator[] operator= size fill"))))) {
      headers_.insert(owner == "numeric_limits" ? "limits" : owner);
      return;
    }
  } else if (is_function(declaration.kind) && require_function(declaration, name)) {
    return;
  }
  if (is_function(declaration.kind)) {
    nest_.unit.refuse(use, "the translator cannot see '{}', and a device does not have it",
                      qualified_name(declaration));
  }
  nest_.unit.refuse(use, "the loop reaches '{}', which a device does not have",
                    qualified_name(declaration));
}

std::optional<std::string> Library::function_name(const Node& callee) {
  const CXCursor function = callee.referenced();
  std::string name = name_of(function);
  const bool is_builtin = name.starts_with("__builtin_");
  if (is_builtin) name.erase(0, 10);
  if (is_builtin && name == "expect") return fmt::format("{}expected", kLowered);
  if (is_builtin && name == "isinf_sign") {
    headers_.insert("cmath");
    definitions_.insert(
        "inline int headrace_isinf(double x) { return std::isinf(x) ? (x < 0 ? -1 : 1) : 0; }\n");
    return "::headrace_isinf";
  }
  if (spelling(type_of(function)).find("_Complex") != std::string::npos) {
    const std::string type = name.ends_with('f') ? "float" : "double";
    const std::string stem = name.substr(0, name.size() - (type == "float" ? 1 : 0));
    static const std::map<std::string, const char*> kBodies{
        {"cabs", "std::hypot(z.re, z.im)"},
        {"carg", "std::atan2(z.im, z.re)"},
        {"cexp", "decltype(z)(std::cos(z.im), std::sin(z.im)) * std::exp(z.re)"},
        {"cimag", "z.im"},
        {"conj", "~z"},
        {"creal", "z.re"}};
    if (kBodies.contains(stem)) {
      if (is_one_of(stem, "cabs carg cexp")) headers_.insert("cmath");
      definitions_.insert(
          fmt::format("inline auto headrace_{}(headrace_complex_{} z) {{ return {}; }}\n", name,
                      type, kBodies.at(stem)));
      return "::headrace_" + name;
    }
  }
  if (is_builtin && require_function(function, name))
    return (is_one_of(name, "isfinite isinf isnan isnormal signbit") ? "std::" : "::") + name;
  require(function, callee);
  // <math.h> has C++'s overloads under their plain names, which a kernel's <cmath> has not.
  const std::string_view written = nest_.unit.text(callee);
  const bool is_plain = written == name || written == "::" + name;
  if (is_plain && qualified_name(function).starts_with("std::")) return "std::" + name;
  return std::nullopt;
}

std::optional<std::string> Library::call_text(const Node& call) {
  const std::string name = name_of(call.cursor);
  if (name == "__assert_fail") return "(void)0";
  if (!has_function("__builtin_inf __builtin_huge_val __builtin_nan", name)) return std::nullopt;
  headers_.insert("cmath");
  return fmt::format("(({}){})", spelling(call.type),
                     name.starts_with("__builtin_nan") ? "NAN" : "INFINITY");
}

std::string Library::text() const {
  std::string text = "#include <cstddef>\n#include <initializer_list>\n";
  for (const std::string& header : headers_) text += fmt::format("#include <{}>\n", header);
  text += fmt::format("#define headrace_typeof(...) {}Referent<decltype(__VA_ARGS__)>\n", kLowered);
  for (const std::string_view part : {"float", "double"})
    text += fmt::format("using headrace_complex_{0} = {1}Complex<{0}>;\n", part, kLowered);
  for (const std::string& definition : definitions_) text += definition;
  return text;
}

}  // namespace headrace::translate
