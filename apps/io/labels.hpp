// What the titles of a table's rows and columns say.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace io {

/// Its runs of letters, in lower case.
std::vector<std::string> words_of(std::string_view label);

/// As "Total", "Grand total", "Mean (ms)" or "Summe": a row or column that is made from the others.
bool names_summary(std::string_view label);
/// As "index", "Row" or pandas' "Unnamed: 0": a column of labels.
bool names_index(std::string_view label);

}  // namespace io
