#include "codegen/user_code.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "codegen/embedded.hpp"
#include "codegen/user/cuda_names.hpp"
#include "codegen/user/standard_headers.hpp"
#include "codegen/user/type_name.hpp"
#include "codegen/user/unit_choice.hpp"

namespace headrace::codegen {
namespace {

/// All that the chosen stage headers have between them.
struct UserText {
  user::Names words;
  user::Names macros;
  user::Names standard_headers;
};

void add_header_once(Source& source, const SourceFile& file) {
  if (std::ranges::count(source.headers, file.name, &SourceFile::name) == 0) {
    source.headers.push_back(file);
  }
}

UserText add_stage_headers(Source& source, const user::Needs& needs) {
  UserText all{{}, {}, needs.standard_headers};
  bool uses_api = needs.stage_api;
  for (const auto& unit : needs.units) {
    for (const auto& header : unit->headers) {
      add_header_once(source, header->file);
      uses_api |= header->includes_stage_api;
      all.words.insert(header->words.begin(), header->words.end());
      all.macros.insert(header->macros.begin(), header->macros.end());
      all.standard_headers.insert(header->standard_headers.begin(), header->standard_headers.end());
    }
    for (const auto& [name, value] : unit->definitions) {
      all.macros.insert(name);
      for (const user::Token token : user::lex(value).code) all.words.emplace(token);
    }
  }
  if (uses_api)
    source.headers.insert(source.headers.end(), stage_api_headers().begin(),
                          stage_api_headers().end());
  return all;
}

std::string include_unit(const user::Unit& unit) {
  std::string before;
  std::string after;
  for (const auto& [name, value] : unit.definitions) {
    before += fmt::format("#undef {0}\n#define {0} {1}\n", name, value);
    after += fmt::format("#undef {}\n", name);
  }
  return fmt::format("{}#include \"{}\"\n{}", before, unit.headers[0]->file.name, after);
}

/// Adds `text` to the prelude. Returns lines that include it under NVRTC, and not in an emulator.
std::string for_nvrtc(Source& source, const std::string& name, std::string text) {
  source.prelude.push_back({name, std::move(text)});
  return fmt::format("#ifdef __CUDACC_RTC__\n#include \"{}\"\n#endif\n", name);
}

std::string undefine_all(const user::Names& macros) {
  std::string lines;
  for (const std::string& name : macros) lines += fmt::format("#undef {}\n", name);
  return lines;
}

user::Needs needs_with(const SourceFile& own, std::span<const std::string> type_names) {
  const auto header =
      std::make_shared<const user::Header>(user::prepare_header({{own.name, own.text, {}}}, 0));
  user::Needs needs = user::choose_units(type_names, header.get());
  needs.units.push_back(std::make_shared<const user::Unit>(user::Unit{{header}, {}}));
  return needs;
}

}  // namespace

std::string require_layout(const std::string& alias, const std::string& type_name, std::size_t size,
                           std::size_t alignment) {
  return fmt::format(
      "static_assert(sizeof({0}) == {1} && alignof({0}) == {2},\n"
      "    \"{3} has another size or alignment here than in the host program\");\n",
      alias, size, alignment, type_name);
}

void append_user_code(Source& source, std::span<const std::string> type_names, plan::Target target,
                      const std::optional<SourceFile>& own) {
  const user::Needs needs = own ? needs_with(*own, type_names) : user::choose_units(type_names);
  const UserText text = add_stage_headers(source, needs);
  const bool gpu = target == plan::Target::gpu;

  // Macros rename CUDA's global names throughout the prelude and the user's text, which then see
  // what they would on the host. Unlike a wrapping namespace, that keeps `::name` and `std` intact.
  user::Names hidden;
  if (gpu) {
    hidden = user::cuda_names_to_hide(text.words);
    std::string opening = undefine_all(hidden);
    for (const std::string& name : hidden) opening += fmt::format("#define {0} {0}_stage_\n", name);
    opening += user::add_prelude(source, text.standard_headers);
    for (const std::string& name : text.macros) {
      if (hidden.contains(name)) opening += fmt::format("#undef {}\n", name);
    }
    source.text += for_nvrtc(source, "before_stages.hpp", opening);
  }

  if (gpu && !needs.standard_headers.empty()) source.text += "#ifndef __CUDACC_RTC__\n";
  for (const std::string& header : needs.standard_headers) {
    source.text += fmt::format("#include <{}>\n", header);
  }
  if (gpu && !needs.standard_headers.empty()) source.text += "#endif\n";
  if (needs.stage_api) source.text += fmt::format("#include \"{}\"\n", kStageApiHeader);
  for (const auto& unit : needs.units) source.text += include_unit(*unit);
  source.text += undefine_all(text.macros);

  // Named globally first: inside a namespace, `Type0` would hide a user's type of that name.
  std::string aliases;
  for (std::size_t i = 0; i < type_names.size(); ++i) {
    source.text +=
        fmt::format("using headrace_type_{} = {};\n", i, user::spell_type(type_names[i]));
    aliases += fmt::format("using Type{0} = headrace_type_{0};\n", i);
  }
  source.text += fmt::format("namespace headrace_types {{\n{}}}\n", aliases);
  if (gpu) source.text += for_nvrtc(source, "after_stages.hpp", undefine_all(hidden));
}

}  // namespace headrace::codegen
