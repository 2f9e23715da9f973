#include "text/files.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "device/digest.hpp"
#include "device/files.hpp"
#include "graph/fail.hpp"

namespace headrace::text {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostHeaderMebibytes = 16;
constexpr std::size_t kMostHeaders = 1024;

constexpr std::string_view kKeywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace new noexcept not "
    "not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "return short signed sizeof static static_assert static_cast struct switch template this "
    "thread_local throw true try typedef typeid typename union unsigned using virtual void "
    "volatile wchar_t while xor xor_eq";

usercode::EmbeddedFile read_one(const fs::path& given) {
  std::string text =
      device::read_file(given, kMostHeaderMebibytes, "cannot read the header " + given.string());
  return {fs::canonical(given), std::move(text), {}};
}

std::optional<fs::path> find_included(std::string_view spelling, const fs::path& includer,
                                      Directories directories) {
  if (spelling.size() < 3) return std::nullopt;
  const std::string_view name = spelling.substr(1, spelling.size() - 2);
  if (name.starts_with("headrace/")) return std::nullopt;  // the library has its own copy
  if (spelling[0] == '"' && includer.is_absolute())
    directories.insert(directories.begin(), includer.parent_path());
  for (const fs::path& directory : directories) {
    std::error_code absent;
    if (fs::is_regular_file(directory / name, absent)) return directory / name;
  }
  return std::nullopt;
}

/// Where `file` is among `files`, to which it is added if need be.
std::size_t place_of(Files& files, const usercode::EmbeddedFile& file) {
  const auto is_same = [&](const usercode::EmbeddedFile& other) {
    return other.path == file.path && other.text == file.text;
  };
  const std::size_t place = std::ranges::find_if(files, is_same) - files.begin();
  if (place == files.size()) files.push_back({file.path, file.text, {}});
  return place;
}

Files with_includes(usercode::EmbeddedFile root, const Directories& directories) {
  Files files{std::move(root)};
  for (std::size_t next = 0; next < files.size(); ++next) {
    if (next == kMostHeaders)
      fail("the header {} includes more than {} files", files[0].path, kMostHeaders);
    const std::string text = files[next].text;
    const std::size_t byte_order_mark = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    const usercode::Lexed lexed = usercode::lex(std::string_view(text).substr(byte_order_mark));
    for (const usercode::Tokens& directive : lexed.directives) {
      if (directive.size() < 3 || directive[1] != "include") continue;
      if (const auto path = find_included(directive[2], files[next].path, directories)) {
        const std::size_t place = place_of(files, read_one(*path));
        files[next].includes.emplace(directive[2], place);
      }
    }
  }
  return files;
}

}  // namespace

Files read_header(const fs::path& path, const Directories& directories) {
  return with_includes(read_one(path), directories);
}

Files header_from(std::string path, std::string text, const Directories& directories) {
  if (text.size() > kMostHeaderMebibytes << 20U)
    fail("a header's text is over the limit of {} MiB", kMostHeaderMebibytes);
  return with_includes({std::move(path), std::move(text), {}}, directories);
}

void include(Files& files, const Files& other) {
  if (other.empty()) return;
  std::vector<std::size_t> places;
  for (const usercode::EmbeddedFile& file : other) places.push_back(place_of(files, file));
  for (std::size_t index = 0; index < other.size(); ++index) {
    for (const auto& [spelling, included] : other[index].includes)
      files[places[index]].includes.emplace(spelling, places[included]);
  }
  const std::string id = digest_of(other);
  files[0].includes.emplace('"' + id + '"', places[0]);
  files[0].text +=
      fmt::format("#ifndef HEADRACE_{0}\n#define HEADRACE_{0}\n#include \"{0}\"\n#endif\n", id);
}

// <math.h> and <stdlib.h> give `abs(x)` and `sqrt(x)` their overloads for floats. The others are
// slow to compile, so are left out where they cannot be in use.
std::string standard_includes(std::string_view code) {
  const usercode::Tokens tokens = usercode::lex(code).code;
  std::vector<std::string_view> headers{"math.h", "stdlib.h", "stdint.h", "headrace/numbers.hpp"};
  if (std::ranges::count(tokens, "std") > 0)
    headers.insert(headers.end(), {"algorithm", "array", "bit", "cstdint", "limits", "numbers"});
  if (std::ranges::count(tokens, "complex") > 0) headers.emplace_back("complex");
  std::string lines;
  for (const std::string_view header : headers) lines += fmt::format("#include <{}>\n", header);
  return lines;
}

std::string digest_of(const Files& files) {
  std::vector<std::string_view> parts;
  for (const usercode::EmbeddedFile& file : files)
    parts.insert(parts.end(), {file.path, file.text});
  return device::digest(parts).substr(0, 20);
}

void require_identifier(std::string_view name, std::string_view what) {
  const auto is_plain = [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  if (!std::ranges::all_of(name, is_plain) || !usercode::is_word(name))
    fail("'{}' cannot name {}: it is not an identifier in ASCII", name, what);
  if (usercode::is_one_of(name, kKeywords))
    fail("'{}' cannot name {}: it is a keyword of C++", name, what);
}

}  // namespace headrace::text
