#include "usercode/standard_headers.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "usercode/embedded.hpp"

namespace headrace::usercode {
namespace {

constexpr std::string_view kPreludeFolder = "usercode/prelude/";

const codegen::SourceFile* find_prelude_file(std::string_view name) {
  const auto found = std::ranges::find(prelude_headers(), name, &codegen::SourceFile::name);
  return found == prelude_headers().end() ? nullptr : &*found;
}

const codegen::SourceFile* stand_in_for(std::string_view header) {
  std::string stem(header);
  if (is_one_of(header, "math.h stdlib.h")) {  // these add overloads to the global namespace
    stem[stem.size() - 2] = '_';
  } else if (header.ends_with(".h")) {
    stem = fmt::format("c{}", header.substr(0, header.size() - 2));
  }
  return find_prelude_file(fmt::format("{}{}.hpp", kPreludeFolder, stem));
}

void add_with_includes(const codegen::SourceFile& file, std::vector<codegen::SourceFile>& prelude) {
  if (std::ranges::count(prelude, file.name, &codegen::SourceFile::name) > 0) return;
  prelude.push_back(file);
  for (const codegen::SourceFile& other : prelude_headers()) {
    if (file.text.find(fmt::format("#include \"{}\"", other.name)) != std::string::npos) {
      add_with_includes(other, prelude);
    }
  }
}

}  // namespace

bool prelude_has(std::string_view header) { return stand_in_for(header) != nullptr; }

std::string prelude_summary() {
  std::string summary;
  for (const codegen::SourceFile& file : prelude_headers()) {
    const std::size_t start = kPreludeFolder.size();
    const std::string stem = file.name.substr(start, file.name.rfind('.') - start);
    if (!stem.ends_with("_h")) summary += fmt::format("{}<{}>", summary.empty() ? "" : ", ", stem);
  }
  return summary;
}

std::string add_prelude(codegen::Source& source, const Names& headers) {
  std::string includes;
  for (const std::string& header : headers) {
    if (const codegen::SourceFile* file = stand_in_for(header)) {
      add_with_includes(*file, source.prelude);
      includes += fmt::format("#include \"{}\"\n", file->name);
    }
  }
  return includes;
}

std::string prelude_definition(const codegen::Source& source, std::string_view macro) {
  for (const codegen::SourceFile& file : source.prelude) {
    if (!file.name.starts_with(kPreludeFolder) || file.text.find(macro) == std::string::npos)
      continue;
    for (const Tokens& directive : lex(file.text).directives) {
      if (token_at(directive, 1) == "define" && token_at(directive, 2) == macro)
        return fmt::format("{}\n", text_of(directive));
    }
  }
  return {};
}

}  // namespace headrace::usercode
