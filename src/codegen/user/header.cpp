#include "codegen/user/header.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "codegen/embedded.hpp"
#include "codegen/user/declarations.hpp"
#include "codegen/user/standard_headers.hpp"

namespace headrace::codegen::user {
namespace {

/// The same for a file whichever target embedded it, so that `#pragma once` holds.
std::string flat_name(const EmbeddedFile& file) {
  const std::hash<std::string> hash;
  return fmt::format("stage_{:016x}{:016x}.hpp", hash(file.path), hash(file.text));
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') literal += '\\';
    literal += c == '\n' ? ' ' : c;
  }
  return literal + '"';
}

/// Replaces parts of a text by whole lines, and keeps the line numbers of the rest.
class LineEditor {
 public:
  LineEditor(std::string_view text, std::string_view path)
      : text_(text), path_(string_literal(path)) {}

  void replace(std::string_view part, std::string lines) {
    edits_[part.data() - text_.data()] = {part.size(), std::move(lines)};
  }

  std::string result() const {
    std::string out = line_directive(0);
    std::size_t done = 0;
    for (const auto& [offset, edit] : edits_) {
      out += text_.substr(done, offset - done);
      done = offset + edit.length;
      out += '\n';
      for (std::string_view rest = edit.lines; !rest.empty();) {
        const std::size_t length = rest.find('\n') + 1;
        out += line_directive(offset).append(rest.substr(0, length));
        rest.remove_prefix(length);
      }
      out += line_directive(done);
    }
    return out.append(text_.substr(done)).append("\n");
  }

 private:
  struct Edit {
    std::size_t length;
    std::string lines;
  };

  std::string line_directive(std::size_t offset) const {
    return fmt::format("#line {} {}\n", 1 + std::ranges::count(text_.substr(0, offset), '\n'),
                       path_);
  }

  std::string_view text_;
  std::string path_;
  std::map<std::size_t, Edit> edits_;
};

/// The lines that stand for `#include spelling`.
std::string redirect_include(Token spelling, const std::vector<EmbeddedFile>& files,
                             const EmbeddedFile& includer, Header& header) {
  if (const auto found = includer.includes.find(spelling); found != includer.includes.end()) {
    header.includes.push_back(found->second);
    return fmt::format("#include \"{}\"\n", flat_name(files.at(found->second)));
  }
  const std::string_view name = spelling.substr(1, spelling.size() - 2);
  if (is_one_of(name, "headrace/numbers.hpp headrace/operators.hpp headrace/headrace.hpp")) {
    header.includes_stage_api = true;
    return fmt::format("#include \"{}\"\n", kStageApiHeader);
  }
  // The prelude is included ahead of all stage headers, out of reach of their macros.
  std::string on_gpu;
  if (prelude_has(name)) {
    header.standard_headers.emplace(name);
  } else {
    on_gpu = fmt::format(
        "#error {} is not available to a stage on the GPU. It may include its own headers and {}\n",
        spelling, prelude_summary());
  }
  return fmt::format("#ifdef __CUDACC_RTC__\n{}#else\n#include {}\n#endif\n", on_gpu, spelling);
}

void note_macro(const Tokens& directive, Header& header) {
  header.macros.emplace(directive[2]);
  for (std::size_t i = 3; i < directive.size(); ++i) {
    header.macros_declare |= is_one_of(directive[i], "namespace struct class union enum");
    header.pastes |= directive[i] == "#" && directive[i - 1] == "#";
  }
}

void note_words(const Tokens& tokens, Header& header) {
  for (const Token token : tokens) {
    if (is_word(token)) header.words.emplace(token);
  }
}

}  // namespace

Header prepare_header(const std::vector<EmbeddedFile>& files, std::size_t index) {
  const EmbeddedFile& file = files.at(index);
  std::string_view text = file.text;
  // A byte-order mark is legal only at the very start, where `#line` goes.
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);

  Header header;
  header.path = file.path;
  header.digest = std::hash<std::string>()(file.text);
  LineEditor editor(text, file.path);
  const Lexed lexed = lex(text);
  note_words(lexed.code, header);
  for (const Tokens& directive : lexed.directives) {
    note_words(directive, header);
    if (directive.size() < 3) continue;
    if (directive[1] == "define") note_macro(directive, header);
    if (directive[1] == "include" && !is_word(directive[2])) {
      editor.replace({directive[0].begin(), directive[2].end()},
                     redirect_include(directive[2], files, file, header));
    }
  }

  // Left to the preprocessor, which knows whether the declaration is under a false `#if`.
  Declarations declarations = find_declarations(lexed.code);
  for (const Token name : declarations.mutable_globals) {
    editor.replace(name.substr(0, 0),
                   fmt::format("#error \"{}\" is a mutable global, of which a stage would see its "
                               "own copy. Make it constexpr, or a member of the stage\n",
                               name));
  }
  header.types = std::move(declarations.types);
  header.values = std::move(declarations.values);
  header.file = {flat_name(file), editor.result()};
  return header;
}

}  // namespace headrace::codegen::user
