#include "usercode/editor.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace headrace::usercode {
namespace {

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') literal += '\\';
    literal += c == '\n' ? ' ' : c;
  }
  return literal + '"';
}

}  // namespace

std::string without_additions(std::string_view line, std::size_t& column) {
  const std::string opening = fmt::format(" {}(", kAddedMacro);
  std::string plain;
  for (auto at = line.find(opening); at != std::string_view::npos; at = line.find(opening)) {
    std::size_t length = opening.size();
    for (int depth = 1; depth > 0 && at + length < line.size(); ++length)
      depth +=
          static_cast<int>(line[at + length] == '(') - static_cast<int>(line[at + length] == ')');
    plain += line.substr(0, at);
    if (column > plain.size()) column -= std::min(length, column - plain.size() - 1);
    line.remove_prefix(at + length);
  }
  return plain.append(line);
}

Editor::Editor(std::string_view text, std::string_view path)
    : text_(text), path_(string_literal(path)) {}

void Editor::replace(std::string_view part, std::string lines) {
  edits_[part.data() - text_.data()] = {part.size(), true, std::move(lines), {}};
}

void Editor::add_lines(const char* place, std::string_view lines) {
  Edit& edit = edits_[place - text_.data()];
  edit.breaks_line = true;
  if (!edit.lines.ends_with(lines)) edit.lines += lines;
}

void Editor::add_tokens(const char* place, std::string_view tokens) {
  edits_[place - text_.data()].tokens += fmt::format(" {}({})", kAddedMacro, tokens);
}

void Editor::renumber(const char* place, std::ptrdiff_t next_line, std::string_view literal) {
  Edit& edit = edits_[place - text_.data()];
  edit.next_line = next_line;
  edit.path = literal;
}

std::string Editor::result() const {
  std::size_t done = 0;
  std::ptrdiff_t line = 1;
  std::string_view path = path_;
  const auto take = [&](std::size_t length) {
    const std::string_view part = text_.substr(done, length);
    done += part.size();
    line += std::ranges::count(part, '\n');
    return part;
  };
  const auto line_directive = [&] { return fmt::format("#line {} {}\n", line, path); };

  std::string out = line_directive();
  for (const auto& [offset, edit] : edits_) {
    out += take(offset - done);
    if (edit.next_line) line = *edit.next_line - 1;
    if (!edit.path.empty()) path = edit.path;
    if (edit.breaks_line) {
      out += '\n';
      for (std::string_view rest = edit.lines; !rest.empty();) {
        const std::size_t length = rest.find('\n') + 1;
        out += line_directive().append(rest.substr(0, length));
        rest.remove_prefix(length);
      }
      take(edit.length);
      out += line_directive();
    }
    out += edit.tokens;
  }
  return out.append(text_.substr(done)).append("\n");
}

}  // namespace headrace::usercode
