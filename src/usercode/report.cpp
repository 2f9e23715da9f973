#include "usercode/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <vector>

#include "usercode/editor.hpp"
#include "usercode/report_terms.hpp"

namespace headrace::usercode {
namespace {

constexpr std::size_t kMostErrors = 3;
constexpr std::size_t kMostPlainLines = 8;
constexpr std::size_t kLongestQuote = 160;
constexpr auto kAbsent = std::string_view::npos;

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line.substr(0, line.find_last_not_of('\r') + 1);
}

/// Takes a number after `mark` from the front of `text`; 0 if there is none.
std::size_t take_count(std::string_view& text, std::string_view mark) {
  std::size_t value = 0;
  if (!text.starts_with(mark)) return value;
  const char* end = std::from_chars(text.begin() + mark.size(), text.end(), value).ptr;
  if (value > 0) text.remove_prefix(end - text.begin());
  return value;
}

struct Place {
  std::string_view file;
  std::size_t line = 0;
  std::size_t column = 0;
  bool parenthesised = false;
};

/// The host's compilers write "FILE:LINE:COLUMN: what", and NVRTC "FILE(LINE): what".
std::optional<Place> take_place(std::string_view& text) {
  if (text.starts_with(' ')) return std::nullopt;
  for (auto at = text.find_first_of(":("); at != kAbsent; at = text.find_first_of(":(", at + 1)) {
    std::string_view rest = text.substr(at);
    Place place{.file = text.substr(0, at), .parenthesised = rest[0] == '('};
    place.line = take_count(rest, rest.substr(0, 1));
    place.column = take_count(rest, ":");
    if (place.line == 0 || !rest.starts_with(place.parenthesised ? "): " : ": ")) continue;
    text = rest.substr(std::min(rest.find_first_not_of("): "), rest.size()));
    return place;
  }
  return std::nullopt;
}

/// The user's files, as the `#line` directives of a source name them.
class UserLines {
 public:
  explicit UserLines(const codegen::Source& source) {
    for (const codegen::SourceFile& header : source.headers) {
      Lines* lines = nullptr;
      std::size_t number = 0;
      for (std::string_view rest = header.text; !rest.empty(); ++number) {
        std::string_view line = take_line(rest);
        if (const std::size_t next = take_count(line, "#line "); next > 0 && line.size() > 2) {
          lines = &files_[line.substr(2, line.size() - 3)];
          number = next - 1;
        } else if (lines != nullptr && !line.empty() && !line.starts_with('#')) {
          Line& known = (*lines)[number];
          if (known.header != &header && known.header != nullptr) {
            known.ambiguous |= known.text != line;
          } else {
            known.header = &header;
            known.text += line;  // an edit may have broken it
          }
        }
      }
    }
  }

  bool has(const Place& place) const { return files_.contains(place.file); }

  /// The line as the user wrote it, with a caret. Corrects the place's column.
  std::string quote(Place& place) const {
    const Lines& lines = files_.at(place.file);
    const auto found = lines.find(place.line);
    if (found == lines.end() || found->second.ambiguous) return {};
    std::string line = without_additions(found->second.text, place.column);
    if (line.size() > kLongestQuote) return {};
    std::ranges::replace(line, '\t', ' ');
    if (place.column == 0) return fmt::format("    {}\n", line);
    return fmt::format("    {}\n    {:>{}}\n", line, '^', place.column);
  }

 private:
  struct Line {
    std::string text;
    const codegen::SourceFile* header = nullptr;
    /// Two files of one name differ here.
    bool ambiguous = false;
  };
  using Lines = std::map<std::size_t, Line>;

  std::map<std::string_view, Lines> files_;
};

struct Fault {
  Place place;
  std::string message;
};

/// An error within our templates or the library's is put at the user's line that led to it. GCC
/// names that line before the error, and Clang and NVRTC after it.
class FaultFinder {
 public:
  explicit FaultFinder(const UserLines& user) : user_(user) {}

  void read(std::string_view line) {
    const std::optional<Place> place = take_place(line);
    if (!place) {
      if (open_) continue_fault(line);
      if (line.find(": In ") != kAbsent) asker_.reset();
    } else if (line.starts_with("error") || line.starts_with("fatal error") ||
               line.starts_with("catastrophic error")) {
      const std::string_view message = line.substr(std::min(line.find(": ") + 2, line.size()));
      faults_.push_back({asker_ && !user_.has(*place) ? *asker_ : *place, std::string(message)});
      // An `#error` of ours breaks the line.
      if (message.find("#error") != kAbsent || message.ends_with("before it is set"))
        faults_.back().place.column = 0;
      open_ = true;
    } else if (line.starts_with("note")) {
      if (open_ && line.find("candidate") == kAbsent) blame(*place);
    } else {
      open_ = false;
      if (line.starts_with("required") && user_.has(*place) && !asker_) asker_ = place;
    }
  }

  std::vector<Fault>& faults() { return faults_; }

 private:
  void blame(const Place& place) {
    if (!user_.has(faults_.back().place) && user_.has(place)) faults_.back().place = place;
  }

  void continue_fault(std::string_view line) {
    Fault& fault = faults_.back();
    if (!fault.place.parenthesised) return;
    const std::string_view words = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    if (words.starts_with("argument types are") || words.starts_with("operand types are")) {
      fault.message.append("; ").append(words);
    } else if (const std::size_t at = line.rfind(" at line "); at != kAbsent) {
      line.remove_prefix(at);
      const std::size_t number = take_count(line, " at line ");
      if (line.starts_with(" of ")) blame({line.substr(4), number, 0, true});
    }
  }

  const UserLines& user_;
  std::vector<Fault> faults_;
  std::optional<Place> asker_;
  bool open_ = false;
};

std::string with_way_out(std::string_view message, const std::string& quote = "") {
  const std::string text = in_users_terms(message);
  const std::string_view advice = way_out(text);
  return fmt::format("{}\n{}{}", text, quote, advice.empty() ? "" : fmt::format("  {}\n", advice));
}

std::string describe(Fault fault, const UserLines& user) {
  Place& place = fault.place;
  const std::string quote = user.has(place) ? user.quote(place) : "";
  const std::string column = place.column > 0 ? fmt::format(":{}", place.column) : "";
  return fmt::format("{}{}: error: {}", place.file,
                     place.parenthesised ? fmt::format("({})", place.line)
                                         : fmt::format(":{}{}", place.line, column),
                     with_way_out(fault.message, quote));
}

}  // namespace

std::string summarise_report(std::string_view report, const codegen::Source& source) {
  const UserLines user(source);
  FaultFinder finder(user);
  for (std::string_view rest = report; !rest.empty();) finder.read(take_line(rest));
  std::vector<Fault>& faults = finder.faults();

  // The user's errors cause further ones in our code.
  const auto is_ours = [&](const Fault& fault) { return !user.has(fault.place); };
  std::string summary;
  if (std::ranges::all_of(faults, is_ours)) {
    summary = fmt::format("{}\n", take_line(report));
  } else {
    std::erase_if(faults, is_ours);
  }
  const auto repeats = std::ranges::unique(
      faults, {}, [](const Fault& fault) { return std::pair(fault.place.file, fault.place.line); });
  faults.erase(repeats.begin(), repeats.end());
  for (std::size_t i = 0; i < std::min(faults.size(), kMostErrors); ++i)
    summary += describe(faults[i], user);

  // A linker's or an assembler's report has no places. Its cause comes last.
  if (faults.empty()) {
    std::vector<std::string_view> lines;
    while (!report.empty()) lines.push_back(take_line(report));
    for (auto i = lines.size() - std::min(lines.size(), kMostPlainLines); i < lines.size(); ++i)
      summary += with_way_out(lines[i]);
  }
  return summary.substr(0, summary.find_last_not_of('\n') + 1);
}

}  // namespace headrace::usercode
