#include "command.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <utility>

#include <fmt/core.h>

namespace cli {

Option switch_option(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const std::string&) { target = true; }};
}

Option path_option(std::string names, std::string placeholder, std::string help,
                   std::string& target) {
  return {std::move(names), std::move(placeholder), std::move(help),
          [&target](const std::string& path) {
            if (path.empty()) throw UsageError("the path is empty");
            target = path;
          }};
}

Option inputs_option(std::string name, std::string help, std::vector<std::string>& target) {
  return {std::move(name), "FILE", std::move(help),
          [&target](const std::string& path) { target.push_back(path); }};
}

Option integer_option(std::string names, const std::string& help, int least, int most,
                      int& target) {
  return {std::move(names), "N", fmt::format("{} (default {})", help, target),
          [least, most, &target](const std::string& text) {
            target = static_cast<int>(parse_integer(text, least, most));
          }};
}

Option steps_option(std::int64_t& target) {
  constexpr std::int64_t kMaxSteps = 1'000'000'000;
  return {"--steps", "N", fmt::format("How many steps to take (default {})", target),
          [&target](const std::string& text) { target = parse_integer(text, 0, kMaxSteps); }};
}

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  std::int64_t value = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), value);
  if (parsed.ec != std::errc{} || parsed.ptr != text.end() || value < least || value > most) {
    throw UsageError(fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
  }
  return value;
}

double parse_real(std::string_view text) {
  double value = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), value);
  if (parsed.ec != std::errc{} || parsed.ptr != text.end() || !std::isfinite(value)) {
    throw UsageError(fmt::format("'{}' is not a number", text));
  }
  return value;
}

double parse_positive(std::string_view text) {
  const double value = parse_real(text);
  if (value <= 0) throw UsageError(fmt::format("'{}' is not above zero", text));
  return value;
}

std::size_t parse_bytes(std::string_view text) {
  constexpr std::array<std::pair<const char*, double>, 10> kUnits{{{"", 1},
                                                                   {"B", 1},
                                                                   {"kB", 1e3},
                                                                   {"MB", 1e6},
                                                                   {"GB", 1e9},
                                                                   {"TB", 1e12},
                                                                   {"KiB", 0x1p10},
                                                                   {"MiB", 0x1p20},
                                                                   {"GiB", 0x1p30},
                                                                   {"TiB", 0x1p40}}};
  double count = 0;
  std::string unit(std::from_chars(text.begin(), text.end(), count).ptr, text.end());
  std::erase(unit, ' ');
  for (const auto& [name, size] : kUnits) {
    const double bytes = count * size;
    if (strcasecmp(name, unit.c_str()) == 0 && bytes >= 1 && bytes < 0x1p63) {
      return static_cast<std::size_t>(bytes);
    }
  }
  throw UsageError(fmt::format("'{}' is not a size such as 256MB or 1.5GiB", text));
}

// A message may quote a file, whose text can have any length and any control character.
void tell(std::string_view message) {
  constexpr std::size_t kLongestLine = 2000;
  std::string shown;
  while (!message.empty()) {
    std::string line(message.substr(0, std::min(message.find('\n'), message.size() - 1) + 1));
    message.remove_prefix(line.size());
    if (line.size() > kLongestLine)
      line.replace(kLongestLine / 2, line.size() - kLongestLine, "...");
    shown += line;
  }
  std::ranges::replace_if(
      shown, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; }, '?');
  std::fputs(fmt::format("headrace: {}\n", shown).c_str(), stderr);  // the terminal may be gone
}

}  // namespace cli
