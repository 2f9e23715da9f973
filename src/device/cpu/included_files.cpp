#include "device/cpu/included_files.hpp"

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "device/process.hpp"

namespace headrace::device::cpu {
namespace {

namespace fs = std::filesystem;

/// All the words of the rule but its target.
std::vector<std::string> prerequisites(std::string_view rule) {
  std::vector<std::string> words(1);
  for (std::size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      words.back() += rule[++i];
    } else if (rule[i] == ' ' || rule[i] == '\n' || pair == "\\\n") {
      words.emplace_back();
    } else {
      words.back() += rule[i];
    }
  }
  std::erase(words, "");
  return words;
}

/// The headers that `text` names after `keyword`, between quotes or, with `angled`, brackets too.
std::vector<std::string> names_after(std::string_view keyword, std::string_view text, bool angled) {
  std::vector<std::string> names;
  for (auto at = text.find(keyword); at != std::string_view::npos; at = text.find(keyword)) {
    text.remove_prefix(at + keyword.size());
    const std::size_t open = text.find_first_not_of(" \t(");
    if (open == std::string_view::npos || (text[open] != '"' && (!angled || text[open] != '<')))
      continue;
    names.emplace_back(text.substr(open + 1, text.find_first_of("\">\n", open + 1) - open - 1));
  }
  return names;
}

class IncludeSearch {
 public:
  // The compiler's words are translated, so the lines are known by their form.
  IncludeSearch(std::string_view log, const fs::path& own) : own_(own) {
    std::istringstream lines{std::string(log)};
    for (std::string line; std::getline(lines, line);) {
      std::error_code ignored;
      const std::size_t quote = line.find('"');
      if (line.starts_with(' ') && fs::is_directory(line.substr(1), ignored)) {
        const fs::path path = line.substr(1);
        if (!is_own(path)) folders_.push_back({path, fs::canonical(path, ignored)});
      } else if (!line.starts_with(' ') && line.ends_with('"') && quote + 1 < line.size()) {
        watch("", line.substr(quote + 1, line.size() - quote - 2));  // a missing directory
      }
    }
  }

  void add_header(const fs::path& header) {
    if (is_own(header)) return;
    paths_.insert(header);
    std::error_code ignored;
    const fs::path real = fs::canonical(header.parent_path(), ignored) / header.filename();
    for (std::size_t found_in = 0; found_in < folders_.size(); ++found_in) {
      for (const fs::path& name : {header.lexically_relative(folders_[found_in].path),
                                   real.lexically_relative(folders_[found_in].real)}) {
        if (name.empty() || *name.begin() == "..") continue;
        for (std::size_t n = 0; n <= found_in; ++n) watch(folders_[n].path, name);
      }
    }
    const std::string text = read_output_file(header).value_or("");
    for (const std::string& name : names_after("include", text, false))
      watch(header.parent_path(), name);
    add_questions(text);
  }

  void add_questions(std::string_view text) {
    for (const std::string& name : names_after("__has_include", text, true)) {
      for (const Folder& folder : folders_) watch(folder.path, name);
    }
  }

  const std::set<std::string>& paths() const { return paths_; }

 private:
  struct Folder {
    fs::path path;
    fs::path real;
  };

  bool is_own(const fs::path& path) const {
    std::error_code ignored;
    return fs::weakly_canonical(path, ignored).native().starts_with(own_.native() + '/') ||
           fs::equivalent(path, own_, ignored);
  }

  /// One missing directory stands for all that would be in it.
  void watch(fs::path path, const fs::path& name) {
    for (const fs::path& part : name) {
      path /= part;
      std::error_code ignored;
      if (!fs::exists(path, ignored)) break;
    }
    if (!path.native().starts_with(own_.native())) paths_.insert(path);
  }

  fs::path own_;
  std::vector<Folder> folders_;
  std::set<std::string> paths_;
};

}  // namespace

Dependencies included_files(std::string_view rule, std::string_view log,
                            const codegen::Source& source, const fs::path& own) {
  IncludeSearch search(log, fs::canonical(own));
  for (const std::string& header : prerequisites(rule)) search.add_header(header);
  for (const codegen::SourceFile& header : source.headers) search.add_questions(header.text);
  return {search.paths(), {"CPATH", "CPLUS_INCLUDE_PATH"}};
}

std::string without_search_list(std::string_view report) {
  constexpr std::string_view kEnd = "End of search list.\n";
  const std::size_t end = report.find(kEnd);
  if (end == std::string_view::npos) return std::string(report);
  return std::string(report.substr(0, report.find('\n') + 1))
      .append(report.substr(end + kEnd.size()));
}

}  // namespace headrace::device::cpu
