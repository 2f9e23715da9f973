#include <algorithm>
#include <cctype>
#include <charconv>
#include <cinttypes>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "io/grid.hpp"
#include "io/grid_table.hpp"
#include "io/labels.hpp"
#include "io/lines.hpp"

namespace io {

namespace {

constexpr std::size_t kMaxTextValues = std::size_t{1} << 28U;
constexpr int kMaxTitleLines = 20;
// What is skipped has a limit too, as a small gzip file can hold any amount of it.
constexpr std::size_t kSpareTextBytes = std::size_t{16} << 20U;
constexpr std::size_t kMaxBytesPerValue = 256;

using Fields = std::vector<std::string_view>;

struct Row {
  Fields fields;
  /// For each empty cell before the last field, the number of fields before it.
  std::vector<std::size_t> gaps;
};

/// The last line of several titles above the rows.
struct GridHeader {
  std::vector<std::string> titles;
  std::int64_t line = 0;
  /// The empty cells in front.
  std::ptrdiff_t indent = 0;
  bool starts_with_tab = false;
  /// It is a header only if the rows have labels.
  bool is_numbering = false;
};

/// A comma in quotes is part of a number.
std::size_t field_length(std::string_view line, bool commas) {
  bool quoted = false;
  const auto* end = std::ranges::find_if(line, [&](char c) {
    quoted ^= c == '"';
    return commas ? c == ',' && !quoted : c == ' ' || c == '\t' || c == ';' || c == '|';
  });
  return end - line.begin();
}

/// Commas separate only where nothing stronger does, so "1,5;2,5" is not taken for four numbers.
void split(std::string_view line, Row& row) {
  constexpr std::string_view kPadding = " \t\"";
  constexpr auto kNone = std::string_view::npos;
  const bool commas = line.find(',') != kNone && line.find(';') == kNone;
  auto& [fields, gaps] = row;
  fields.clear();
  gaps.clear();
  for (std::size_t before_cell = 0; !line.empty();) {
    const std::string_view field = line.substr(0, field_length(line, commas));
    const std::string_view separator = line.substr(field.size(), 1);
    line.remove_prefix(field.size() + separator.size());
    if (const std::size_t first = field.find_first_not_of(kPadding); first != kNone)
      fields.push_back(field.substr(first, field.find_last_not_of(kPadding) + 1 - first));
    // Runs of spaces and tabs only align.
    if (separator.empty() || separator[0] == ' ' || separator[0] == '\t') continue;
    if (std::exchange(before_cell, fields.size()) == fields.size()) gaps.push_back(fields.size());
  }
  std::erase(gaps, fields.size());
}

std::optional<double> to_number(std::string_view field) {
  if (field.starts_with('+')) field.remove_prefix(1);
  double value = 0;
  const auto parsed = std::from_chars(field.begin(), field.end(), value);
  if (parsed.ec != std::errc{} || parsed.ptr != field.end()) return std::nullopt;
  return value;
}

/// Mostly words, starting with one. A first row with a mistake in it must not pass for a title.
bool is_title(const Fields& fields) {
  const std::size_t numbers =
      std::ranges::count_if(fields, [](auto field) { return to_number(field).has_value(); });
  return fields[0].find_first_of("0123456789+-.") != 0 && !to_number(fields[0]) &&
         2 * numbers <= fields.size();
}

bool starts_with_letter(std::string_view field) {
  return std::isalpha(static_cast<unsigned char>(field[0])) != 0;
}

bool counts_from(std::span<const std::string_view> fields, std::size_t first) {
  return std::ranges::all_of(fields, [&](auto field) { return field == std::to_string(first++); });
}

/// Spreadsheets and pandas label columns 0, 1, 2, ..., perhaps after a corner that is empty or a
/// word.
bool is_column_numbering(const Row& row) {
  const std::span fields(row.fields);
  if (starts_with_letter(fields[0]))
    return fields.size() > 2 &&
           (counts_from(fields.subspan(1), 0) || counts_from(fields.subspan(1), 1));
  return counts_from(fields, 0) && (fields.size() > 2 || (!row.gaps.empty() && row.gaps[0] == 0));
}

class TextGridReader {
 public:
  explicit TextGridReader(Source& source) : lines_(source) {}

  Array<float> read() {
    Row row;
    int titles = 0;
    while (const auto line = lines_.next()) {
      if (lines_.bytes() - line->size() > kSpareTextBytes + kMaxBytesPerValue * values_.size()) {
        fail(fmt::format("the text is over the limit of {} MiB and {} bytes for each value",
                         kSpareTextBytes >> 20U, kMaxBytesPerValue));
      }
      if (values_.empty() && line->starts_with('#')) note_shape(std::string(*line));
      // Without the space it may be a spreadsheet's "#N/A".
      if (line->starts_with("# ") || *line == "#") continue;
      split(*line, row);
      if (row.fields.empty()) continue;
      if (rows_ == 0 && titles < kMaxTitleLines && note_title(row, *line)) {
        ++titles;
        continue;
      }
      if (rows_ == 0) find_labels(row, *line);
      add_row(row);
      only_indices_ &= line->ends_with('\t') || line->ends_with(',') || line->ends_with(';');
    }
    Array<float> grid(shape());
    std::ranges::copy(values_, grid.data());
    if (!has_rows() || stated_shape_ == grid.shape()) return grid;
    if (const auto doubt = find_foreign_numbers(grid, header_.titles)) {
      throw headrace::Error(fmt::format("{}, or if all is data, put '# shape {}' on the first line",
                                        *doubt, describe(grid.shape())));
    }
    return grid;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw headrace::Error(fmt::format("line {}: {}", lines_.number(), cause));
  }

  void note_shape(const std::string& line) {
    Extents shape(2);
    if (std::sscanf(line.c_str(), "# shape %12" SCNd64 " x %12" SCNd64, &shape[0], &shape[1]) ==
        2) {
      stated_shape_ = shape;
    }
  }

  double number(std::string_view field) const {
    const auto value = to_number(field);
    if (value && std::abs(*value) <= std::numeric_limits<float>::max()) return *value;
    const char* advice = field.find_first_of(", \t") != std::string_view::npos
                             ? "; write decimals with a point, and use one kind of separator"
                             : "";
    fail(fmt::format("{:?} is not a {}number{}", field.substr(0, 40),
                     value ? "finite float32 " : "", advice));
  }

  bool note_title(const Row& row, std::string_view line) {
    const bool is_numbering = is_column_numbering(row) && !header_.is_numbering && !stated_shape_;
    if (!is_numbering && !is_title(row.fields)) return false;
    if (is_numbering || row.fields.size() > 1) {
      header_ = {{row.fields.begin(), row.fields.end()},
                 lines_.number(),
                 std::ranges::count(row.gaps, 0),
                 line.starts_with('\t'),
                 is_numbering};
    }
    return true;
  }

  /// From the header and the first row. It leaves a title for each column of values, or none.
  void find_labels(const Row& row, std::string_view line) {
    auto& titles = header_.titles;
    const std::string_view first = row.fields[0];
    const std::ptrdiff_t untitled = std::ssize(row.fields) - std::ssize(titles);
    const std::ptrdiff_t corner = header_.indent - std::ranges::count(row.gaps, 0) +
                                  (header_.starts_with_tab && !line.starts_with('\t') ? 1 : 0);
    const bool is_word =
        !titles.empty() && starts_with_letter(first) && !to_number(first) && first != "NA";
    const bool starts_count = first == "0" || first == "1";
    if (untitled > 1 && corner == untitled)
      fail(fmt::format("{} columns have no title, as row labels do; keep one at most", untitled));
    if (untitled == 1) {
      has_labels_ = corner == 1 || is_word || (header_.is_numbering && starts_count);
    } else if (untitled == 0 && titles.size() > 1) {
      has_labels_ =
          is_word || (header_.is_numbering && starts_with_letter(titles[0]) && starts_count) ||
          (names_index(titles[0]) && !names_index(titles[1]) && !titles[1].starts_with("col"));
    }
    if (header_.is_numbering && !has_labels_) {
      throw headrace::Error(
          fmt::format("line {}: this looks like column numbers; remove the line", header_.line));
    }
    if (starts_with_letter(first) && !has_labels_ && !to_number(first) && row.fields.size() > 2) {
      fail(
          fmt::format("{:?} is not a number; row labels need a header with a title for each column",
                      first.substr(0, 40)));
    }
    if (untitled == 0 && has_labels_) titles.erase(titles.begin());
    if (untitled != 0 && !has_labels_) titles.clear();
    if (row.fields.size() < 3) has_labels_ = false;  // an index is checked instead
  }

  /// A list of cells repeats the label of its first row, at once or after a column.
  void note_label(std::string_view label) {
    if (rows_ == 0) {
      first_label_ = label;
    } else if (label == first_label_) {
      fail(fmt::format(
          "the row label {:?} repeats, as in a table of coordinates and values; write a "
          "row of the grid a line",
          label.substr(0, 40)));
    }
  }

  bool has_rows() const { return rows_ > 1 && columns_ > 2; }

  void add_row(const Row& row) {
    const Fields& fields = row.fields;
    if (!to_number(fields[0]) && names_summary(fields[0]))
      fail(fmt::format("{:?} looks like a summary; remove the row", fields[0].substr(0, 40)));
    if (rows_ == 0) {
      columns_ = fields.size();
      gaps_ = row.gaps;
      if (to_number(fields[0]) == 1) first_index_ = 1;
      first_line_ = lines_.number();
    }
    if (has_labels_) note_label(fields[0]);
    const auto numbers = std::span(fields).subspan(has_labels_ ? 1 : 0);
    if (fields.size() != columns_) {
      for (const std::string_view field : numbers) number(field);
      fail(fmt::format("{} values, but line {} has {}", fields.size(), first_line_, columns_));
    }
    if (row.gaps != gaps_)
      fail(fmt::format("a value is missing: the empty cells differ from line {}", first_line_));
    const auto has_index = [&] {
      return number(fields[0]) == static_cast<double>(first_index_ + rows_);
    };
    only_indices_ = only_indices_ && columns_ == 1 && has_index();
    if (columns_ == 2) {
      if (!has_index()) {
        fail(
            fmt::format("two columns are an index and a value, but {:?} is not index {}; if the "
                        "numbers have decimal commas, write them with points",
                        fields[0].substr(0, 40), first_index_ + rows_));
      }
      values_.push_back(static_cast<float>(number(fields[1])));
    } else {
      for (const auto field : numbers) values_.push_back(static_cast<float>(number(field)));
    }
    if (values_.size() > kMaxTextValues) {
      fail(fmt::format("over the limit of {} values for text; use .npy", kMaxTextValues));
    }
    ++rows_;
  }

  Extents shape() const {
    const std::size_t count = values_.size();
    if (count == 0) throw headrace::Error("the file holds no numbers");
    if (rows_ > 1 && only_indices_) throw headrace::Error("the file holds indices, but no values");
    if (has_rows() || has_labels_) return {rows_, std::ssize(values_) / rows_};
    const std::int64_t side = std::llround(std::sqrt(count));
    Extents shape = stated_shape_.value_or(Extents{side, side});
    if (count_elements(shape) == count) return shape;
    throw headrace::Error(
        fmt::format("{} values do not fill {}", count,
                    stated_shape_ ? "the stated " + describe(shape)
                                  : "a square; for another shape, write a row a line or use .npy"));
  }

  Lines lines_;
  std::vector<float> values_;
  std::optional<Extents> stated_shape_;
  GridHeader header_;
  /// Each row starts with one, which is no value.
  bool has_labels_ = false;
  std::string first_label_;
  std::int64_t rows_ = 0;
  std::size_t columns_ = 0;
  std::vector<std::size_t> gaps_;
  /// Each line so far is its index and an empty cell.
  bool only_indices_ = true;
  std::int64_t first_line_ = 0;
  std::int64_t first_index_ = 0;
};

}  // namespace

Array<float> read_text_grid(Source& source) { return TextGridReader(source).read(); }

void write_text_grid(Sink& sink, const Array<float>& grid) {
  const Extents& shape = grid.shape();
  if (shape[0] != shape[1]) sink.write(fmt::format("# shape {}\n", describe(shape)));
  for (std::size_t i = 0; i < grid.size(); ++i) {
    sink.write(fmt::format("{}\t{}\n", i, grid.data()[i]));
  }
}

}  // namespace io
