#include "device/dependencies.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>

#include "device/digest.hpp"
#include "device/process.hpp"
#include "device/system.hpp"

namespace headrace::device {
namespace {

// After the binary come the records, each "STAMP DIGEST NAME" and a null; their length; the mark.
constexpr std::string_view kDependencyMark = "headrace dependencies";
constexpr std::size_t kLengthDigits = 10;
constexpr std::string_view kVariableStamp = "$";

std::string digest_of_text(std::string_view text) { return digest({&text, 1}); }

struct Stamp {
  explicit Stamp(const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return;
    is_file = S_ISREG(status.st_mode);
    changed = std::chrono::seconds(status.st_ctim.tv_sec) +
              std::chrono::nanoseconds(status.st_ctim.tv_nsec);
    text = is_file ? fmt::format("{}:{}:{}", status.st_ino, status.st_size, changed.count())
                   : "directory";
  }

  std::string text = "absent";
  std::chrono::nanoseconds changed{};
  bool is_file = false;
};

std::string digest_of_file(const std::string& path) {
  return digest_of_text(read_output_file(path).value_or(""));
}

std::string_view take_field(std::string_view& text, char end) {
  const std::string_view field = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return field;
}

// A file that was only touched, or is another container's copy, is known by its contents.
bool record_holds(std::string_view record) {
  const std::string_view stamp = take_field(record, ' ');
  const std::string_view contents = take_field(record, ' ');
  const std::string name(record);
  if (stamp == kVariableStamp) return digest_of_text(environment(name.c_str())) == contents;
  const Stamp now(name);
  return now.text == stamp || (now.is_file && digest_of_file(name) == contents);
}

}  // namespace

void append_dependencies(std::string& binary, const Dependencies& dependencies,
                         std::chrono::system_clock::time_point start) {
  const std::size_t length = binary.size();
  const auto add = [&](std::string_view stamp, std::string_view contents, std::string_view name) {
    binary.append(fmt::format("{} {} {}", stamp, contents, name)).push_back('\0');
  };
  for (const std::string& name : dependencies.variables)
    add(kVariableStamp, digest_of_text(environment(name.c_str())), name);
  for (const std::string& path : dependencies.paths) {
    const std::string contents = Stamp(path).is_file ? digest_of_file(path) : "-";
    const Stamp stamp(path);
    // A time in the future is that of another machine's clock.
    const bool just_changed = stamp.is_file && stamp.changed >= start.time_since_epoch() &&
                              stamp.changed <= std::chrono::system_clock::now().time_since_epoch();
    add(just_changed ? "changed" : stamp.text, just_changed ? "-" : contents, path);
  }
  binary += fmt::format("{:0{}}{}", binary.size() - length, kLengthDigits, kDependencyMark);
}

std::string take_dependencies(std::string& binary) {
  if (!binary.ends_with(kDependencyMark) || binary.size() < kLengthDigits + kDependencyMark.size())
    return {};
  const std::size_t end = binary.size() - kLengthDigits - kDependencyMark.size();
  std::size_t length = 0;
  std::from_chars(&binary[end], &binary[end + kLengthDigits], length);
  const std::size_t start = end - std::min(end, length);
  std::string records = binary.substr(start, end - start);
  binary.resize(start);
  return records;
}

bool FreshnessCheck::holds(std::string_view dependencies) {
  while (!dependencies.empty()) {
    const std::string_view record = take_field(dependencies, '\0');
    auto verdict = verdicts_.find(record);
    if (verdict == verdicts_.end()) verdict = verdicts_.emplace(record, record_holds(record)).first;
    if (!verdict->second) return false;
  }
  return true;
}

}  // namespace headrace::device
