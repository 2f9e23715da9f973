#include "usercode/user_code.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <headrace/error.hpp>

#include "usercode/cuda_names.hpp"
#include "usercode/editor.hpp"
#include "usercode/embedded.hpp"
#include "usercode/isolation.hpp"
#include "usercode/saturation.hpp"
#include "usercode/standard_headers.hpp"
#include "usercode/type_name.hpp"
#include "usercode/unit_choice.hpp"

namespace headrace::usercode {
namespace {

/// Beside more a division counts for little, and without its branch they take more registers.
constexpr std::int64_t kMostTapsBesideQuickDivision = 40;

// What a compiler only suspects is no error.
constexpr const char* kRefuseUnsetLocals = R"(#ifdef __CUDACC_RTC__
#pragma nv_diag_error used_before_set
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wuninitialized"
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wsometimes-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized-const-reference"
#pragma GCC diagnostic ignored "-Wuninitialized-const-pointer"
#endif
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic error "-Wreturn-local-addr"
#endif
)";
constexpr const char* kAllowUnsetLocals = R"(#ifdef __CUDACC_RTC__
#pragma nv_diag_default used_before_set
#else
#pragma GCC diagnostic pop
#endif
)";

/// All that some stage headers have between them.
struct UserText {
  explicit UserText(std::span<const std::shared_ptr<const Unit>> units) {
    for (const auto& unit : units) {
      for (const auto& header : unit->headers) {
        uses_api |= header->includes_stage_api;
        saturates |= header->saturates;
        has_reals |= header->has_reals || header->includes_others;
        divides = std::max(divides, header->divides);
        words.insert(header->words.begin(), header->words.end());
        standard_headers.insert(header->standard_headers.begin(), header->standard_headers.end());
      }
      for (const auto& [name, value] : unit->definitions) {
        has_reals |= std::ranges::any_of(lex(value).code, is_real);
        for (const Token token : lex(value).code) words.emplace(token);
      }
    }
  }

  /// Whether a float can occur in a kernel of this text and these types.
  bool meets_reals(std::span<const std::string> type_names) const {
    return has_reals || std::ranges::any_of(type_names, [](const std::string& type) {
             return std::ranges::any_of(lex(type).code, is_real);
           });
  }

  Names words;
  Names standard_headers;
  Divides divides = Divides::never;
  bool saturates = false;
  bool has_reals = false;
  bool uses_api = false;
};

std::string choose_by_compiler(const std::string& for_nvrtc, const std::string& for_host) {
  if (for_nvrtc.empty() && for_host.empty()) return {};
  return fmt::format("#ifdef __CUDACC_RTC__\n{}#else\n{}#endif\n", for_nvrtc, for_host);
}

/// A line for each name, which `pattern` calls `{0}`.
std::string lines_for(const Names& names, fmt::format_string<const std::string&> pattern) {
  std::string lines;
  for (const std::string& name : names) lines += fmt::format(pattern, name);
  return lines;
}

/// An emulator compiles a GPU's source with the host's compiler and library.
class UserCodeWriter {
 public:
  UserCodeWriter(codegen::Source& source, plan::Target target)
      : source_(source), gpu_(target == plan::Target::gpu) {}

  void open(const Needs& needs, std::span<const std::string> type_names) {
    const UserText text(needs.units);
    source_.text += fmt::format("#define {}(...) __VA_ARGS__\n", kAddedMacro);
    if (text.divides != Divides::never || text.standard_headers.contains("functional") ||
        needs.standard_headers.contains("functional")) {
      if (gpu_ && !source_.exact && source_.most_taps <= kMostTapsBesideQuickDivision)
        source_.text += "#define HEADRACE_QUICK_DIVISION\n";
      include_guard("division");
    }
    if (text.divides == Divides::in_a_library) include_guard("library_division");

    // Macros rename CUDA's global names throughout the prelude and the user's text, which then see
    // what they would on the host. Unlike a wrapping namespace, that keeps `::name` and `std`
    // intact.
    if (gpu_) hidden_ = cuda_names_to_hide(text.words);
    source_.text +=
        choose_by_compiler(lines_for(hidden_, "#undef {0}\n#define {0} {0}_stage_\n"), "");
    include_standard(needs.standard_headers, needs.standard_headers);
    const bool uses_api = needs.stage_api || text.uses_api;
    const bool saturates = text.saturates && text.meets_reals(type_names);
    if (uses_api || saturates) {
      source_.headers.insert(source_.headers.end(), stage_api_headers().begin(),
                             stage_api_headers().end());
    }
    if (uses_api) source_.text += fmt::format("#include \"{}\"\n", kStageApiHeader);
    if (saturates) {
      include_guard("saturation");
    } else if (text.saturates) {
      source_.text += fmt::format("#define {}\n", kSaturating);
    }
  }

  void include(const Units& units, std::span<const std::string> type_names) {
    const Isolation isolation(units, type_names);
    for (std::size_t unit = 0; unit < units.size(); ++unit) {
      // The standard library is out of reach of the unit's macros, and keeps its own for the next.
      const Names standard = UserText({&units[unit], 1}).standard_headers;
      const bool is_last = unit + 1 == units.size();
      include_standard(standard, is_last ? Names() : standard);

      const Names macros = isolation.macros(unit);
      std::string unhide;
      std::string restore;  // NVRTC has no push_macro
      for (const std::string& name : macros) {
        if (hidden_.contains(name)) unhide += fmt::format("#undef {}\n", name);
        restore += hidden_.contains(name) ? fmt::format("#define {0} {0}_stage_\n", name)
                                          : prelude_definition(source_, name);
      }
      source_.text +=
          choose_by_compiler(unhide, lines_for(macros, "#pragma push_macro(\"{0}\")\n")) +
          kRefuseUnsetLocals + isolation.include(unit, source_) + kAllowUnsetLocals +
          lines_for(macros, "#undef {0}\n") +
          choose_by_compiler(restore, lines_for(macros, "#pragma pop_macro(\"{0}\")\n"));
    }
  }

  void close() { source_.text += choose_by_compiler(lines_for(hidden_, "#undef {0}\n"), ""); }

 private:
  void include_guard(std::string_view stem) {
    const std::string name = fmt::format("usercode/guards/{}.hpp", stem);
    source_.headers.push_back(
        *std::ranges::find(guard_headers(), name, &codegen::SourceFile::name));
    source_.text += fmt::format("#include \"{}\"\n", name);
  }

  void include_standard(const Names& for_nvrtc, const Names& for_host) {
    source_.text += choose_by_compiler(gpu_ ? add_prelude(source_, for_nvrtc) : "",
                                       lines_for(for_host, "#include <{0}>\n"));
  }

  codegen::Source& source_;
  bool gpu_;
  Names hidden_;
};

Needs needs_of(std::span<const std::string> type_names,
               const std::optional<codegen::SourceFile>& own) {
  Unit last;
  if (own) last.headers = prepare_headers({{own->name, own->text, {}}}, 0);
  Needs needs = choose_units(type_names, own ? last.headers[0].get() : nullptr);
  order_units(needs.units, type_names);
  if (own) needs.units.push_back(std::make_shared<const Unit>(std::move(last)));
  return needs;
}

/// The host's compiler has refused most such types, but cannot see into all.
void require_no_pointers(const Units& units, std::span<const std::string> type_names) {
  for (const std::string& type : type_names) {
    std::optional<std::string> member;
    for (const auto& unit : units) {
      const auto defines = [&](const std::string& name) {
        return std::ranges::any_of(
            unit->headers, [&](const auto& header) { return header->types.contains(name); });
      };
      if (!member && std::ranges::any_of(names_within(type), defines))
        member = unit->headers[0]->structs->pointer_in(type);
    }
    if (!member) continue;
    throw Error(
        fmt::format("compile: the type '{}' holds a pointer or reference in '{}'; pass arrays to a "
                    "stage as reads",
                    type, *member));
  }
}

}  // namespace

std::vector<std::string> stage_header_texts(const std::string& type_name) {
  std::vector<std::string> texts;
  for (const auto& unit : choose_units({&type_name, 1}).units) {
    for (const auto& header : unit->headers) texts.push_back(header->identity);
  }
  return texts;
}

bool is_guarded(std::span<const std::string> type_names) try {
  const UserText functor(choose_units(type_names.first(1)).units);
  if (functor.divides != Divides::never) return true;
  return functor.saturates && UserText(choose_units(type_names).units).meets_reals(type_names);
} catch (const Error&) {
  return false;
}

std::string require_layout(const std::string& alias, const std::string& type_name, std::size_t size,
                           std::size_t alignment) {
  return fmt::format(
      "static_assert(sizeof({0}) == {1} && alignof({0}) == {2},\n"
      "    \"{3} has another size or alignment here than in the host program\");\n",
      alias, size, alignment, type_name);
}

void append_user_code(codegen::Source& source, std::span<const std::string> type_names,
                      plan::Target target, const std::optional<codegen::SourceFile>& own) {
  const Needs needs = needs_of(type_names, own);
  require_no_pointers(needs.units, type_names);
  UserCodeWriter writer(source, target);
  writer.open(needs, type_names);
  writer.include(needs.units, type_names);

  // Named globally first: inside a namespace, `Type0` would hide a user's type of that name.
  std::string aliases;
  for (std::size_t i = 0; i < type_names.size(); ++i) {
    source.text += fmt::format("using headrace_type_{} = {};\n", i, spell_type(type_names[i]));
    aliases += fmt::format("using Type{0} = headrace_type_{0};\n", i);
  }
  source.text += fmt::format("namespace headrace_types {{\n{}}}\n", aliases);
  writer.close();
}

}  // namespace headrace::usercode
