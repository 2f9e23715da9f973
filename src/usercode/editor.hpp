// Changes a user's text so that a compiler's report can still be given in its terms.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace headrace::usercode {

/// The macro around all that is added within a line. It stands for its argument.
inline constexpr std::string_view kAddedMacro = "HEADRACE_ADDED";

/// Takes the additions out of a line, and moves `column`, counted from 1, with what it points at.
std::string without_additions(std::string_view line, std::size_t& column);

/// Edits a text, and keeps the line numbers of the rest. Places point into that text.
class Editor {
 public:
  Editor(std::string_view text, std::string_view path);

  void replace(std::string_view part, std::string lines);
  /// Whole lines. With none, it only states the line's number again.
  void add_lines(const char* place, std::string_view lines);
  void add_tokens(const char* place, std::string_view tokens);
  /// Follows a `#line` of the text's own, which ends at `place`. `literal` may be empty.
  void renumber(const char* place, std::ptrdiff_t next_line, std::string_view literal);

  std::string result() const;

 private:
  struct Edit {
    std::size_t length = 0;
    bool breaks_line = false;
    std::string lines;
    std::string tokens;
    std::optional<std::ptrdiff_t> next_line{};
    std::string_view path{};
  };

  std::string_view text_;
  std::string path_;
  std::map<std::size_t, Edit> edits_;
};

}  // namespace headrace::usercode
