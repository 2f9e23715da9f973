// Preprocessed text, and the way back from it to the user's files. libclang's C interface cannot
// show the operators within a macro, so everything else works on text without macros.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/fail.hpp"
#include "usercode/tokens.hpp"

namespace headrace::translate {

using usercode::is_one_of;
using usercode::is_word;
using usercode::lex;
using usercode::Token;
using usercode::Tokens;

/// In a directive these stand for `pragma`, and for `true`, which <stdbool.h> would make a number.
/// Each is as long as its word, so that columns stay.
inline constexpr Token kOpening = "_hr_in";
inline constexpr Token kTrue = "_yes";

struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool holds(std::size_t offset) const { return begin <= offset && offset < end; }
  auto operator<=>(const Range&) const = default;
};

struct Location {
  std::string file;
  long line;
  long column;

  std::string text() const { return fmt::format("{}:{}:{}", file, line, column); }
  /// With its line end.
  std::string line_directive() const;
};

/// A C string literal.
std::string literal(std::string_view text);

class Expansion {
 public:
  explicit Expansion(std::string text);

  const std::string& text() const { return text_; }
  /// The same with blanks for line markers and pragmas.
  const std::string& code() const { return code_; }
  std::string_view code(Range range) const;
  Range range_of(Token token) const;
  /// Where the markers and pragmas are.
  const std::vector<Range>& directives() const { return directives_; }
  /// All that were read, except the system's.
  const std::set<std::string>& files() const { return files_; }

  /// The column is that of the expanded text.
  Location line_of(std::size_t offset) const;
  /// Within a macro's expansion, the column is that of the same word or else of the macro.
  Location locate(std::size_t offset) const;

  template <class... Values>
  [[noreturn]] void refuse(std::size_t offset, fmt::format_string<Values...> why,
                           Values&&... values) const {
    fail("{}: error: {}", locate(offset).text(), fmt::format(why, std::forward<Values>(values)...));
  }

 private:
  std::string text_;
  std::string code_;
  std::vector<Range> directives_;
  /// By the offset of the line that each describes.
  std::map<std::size_t, Location> markers_;
  std::set<std::string> files_;
};

}  // namespace headrace::translate
