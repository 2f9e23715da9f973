#include "io/labels.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

namespace io {

namespace {

constexpr std::size_t kLongestLabel = 100;

/// `list` has a space on both sides of each word.
bool is_among(const std::string& word, std::string_view list) {
  return list.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

}  // namespace

std::vector<std::string> words_of(std::string_view label) {
  std::vector<std::string> words(1);
  for (const unsigned char c : label.substr(0, kLongestLabel)) {
    if (std::isalpha(c) != 0 || c >= 0x80) {
      words.back() += static_cast<char>(std::tolower(c));
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

bool names_summary(std::string_view label) {
  constexpr std::string_view kSummaries =
      " total totals subtotal sum sums summary overall all average averages avg mean means median"
      " min minimum max maximum std stdev stddev deviation variance count summe gesamt"
      " gesamtergebnis mittelwert durchschnitt somme moyenne suma promedio totale totaal"
      " gemiddelde Итого 合计 总计 合計 平均 ";
  constexpr std::string_view kQualifiers =
      " grand sub standard dev of per row rows column columns job jobs time times value s ms us ";
  std::vector<std::string> words = words_of(label);
  std::erase_if(words, [&](const std::string& word) { return is_among(word, kQualifiers); });
  // A spreadsheet calls a group's subtotal "GROUP Total".
  return label.ends_with(" Total") ||
         (!words.empty() && std::ranges::all_of(words, [&](const std::string& word) {
           return is_among(word, kSummaries);
         }));
}

bool names_index(std::string_view label) {
  const std::vector<std::string> words = words_of(label);
  return !words.empty() && std::ranges::all_of(words, [](const std::string& word) {
    return is_among(word, " index idx id row rows label name number no nr unnamed ");
  });
}

}  // namespace io
