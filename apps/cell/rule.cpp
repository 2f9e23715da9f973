#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/core.h>
#include <headrace/error.hpp>

#include "cell/cell.hpp"

namespace cell {

Rule parse_rule(std::string_view text) {
  constexpr unsigned kNeighbours = 26;
  const auto refusal = [&](std::string_view cause) {
    return headrace::Error(fmt::format("rule '{}': {}", text, cause));
  };

  const bool commas = text.find(',') != std::string_view::npos;
  std::array<unsigned, 4> counts{};
  std::string_view rest = text;
  for (unsigned& count : counts) {
    const bool last = &count == &counts.back();
    const std::string_view digits = rest.substr(0, commas ? rest.find(',') : 1);
    const auto parsed = std::from_chars(digits.begin(), digits.end(), count);
    if (parsed.ec != std::errc{} || parsed.ptr != digits.end() || (last && digits != rest)) {
      throw refusal("give four digits, as 4555, or four numbers, as 10,21,10,21");
    }
    if (count > kNeighbours) throw refusal("a cell has only 26 neighbours");
    rest.remove_prefix(std::min(rest.size(), digits.size() + (commas ? 1 : 0)));
  }

  const auto bits = [&](unsigned least, unsigned most) {
    if (least > most) throw refusal(fmt::format("the range {} to {} is empty", least, most));
    return (2U << most) - (1U << least);
  };
  return {.if_dead = bits(counts[2], counts[3]), .if_alive = bits(counts[0], counts[1]) << 1U};
}

}  // namespace cell
