#include "filter_arguments.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include <fmt/format.h>

#include "io/grid.hpp"
#include "io/npy.hpp"

namespace cli {

namespace {

namespace filters = headrace::filters;

constexpr int kLargestArgument = 1'000'000;

enum class Form { flag, word, integer, integers, real, reals, array };

struct Argument {
  const char* name;
  Form form;
  const char* help;
};

constexpr std::array<Argument, 20> kFilterArguments{{
    {"sigma", Form::reals, "The Gaussian's standard deviation"},
    {"truncate", Form::real, "Where the Gaussian ends, in sigmas (default 4)"},
    {"size", Form::integers, "The sides of a box"},
    {"radius", Form::real, "The radius of a disk or a ball"},
    {"footprint", Form::array, "The neighbours at which it is not 0"},
    {"weights", Form::array, "What each neighbour is multiplied by"},
    {"rank", Form::integer, "From 0 for the least, or from -1 for the greatest"},
    {"percentile", Form::real, "From 0 to 100"},
    {"iterations", Form::integer, "With 0, until nothing changes (default 1)"},
    {"axis", Form::integer, "Along which to differentiate (default: the columns)"},
    {"axes", Form::integers, "To filter, from 0 (default: all but the channels)"},
    {"mode", Form::word, "reflect, constant, nearest, mirror, wrap, grid-constant or grid-wrap"},
    {"cval", Form::real, "The value beyond the image, with a constant mode (default 0)"},
    {"order", Form::integer, "Of the spline, from 0 to 5 (default 3)"},
    {"by", Form::reals, "The shift in pixels, or the zoom's factor"},
    {"angle", Form::real, "In degrees, anticlockwise"},
    {"keep-shape", Form::flag, "Cut a rotated image to the input's shape"},
    {"grid-mode", Form::flag, "Zoom the pixels' outer edges, not their centres"},
    {"matrix", Form::array, "From the result's coordinates to the input's"},
    {"offset", Form::reals, "Is added to those (default 0)"},
}};

std::vector<std::string> parts_of(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream list(text + separator);
  for (std::string part; std::getline(list, part, separator);) {
    part.erase(0, part.find_first_not_of(' '));
    parts.push_back(part.erase(part.find_last_not_of(' ') + 1));
  }
  return parts;
}

std::vector<double> parse_numbers(const std::string& text, Form form) {
  const bool is_list = form != Form::integer && form != Form::real;
  std::vector<double> numbers;
  for (std::string part : is_list ? parts_of(text, ',') : std::vector{text}) {
    if (part.starts_with('+')) part.erase(0, 1);
    numbers.push_back(form == Form::integer || form == Form::integers
                          ? parse_integer(part, -kLargestArgument, kLargestArgument)
                          : parse_real(part));
  }
  return numbers;
}

bool names_a_file(const std::string& text) {
  return text.find_first_not_of("0123456789+-.eE,; ") != std::string::npos;
}

filters::Array parse_rows(const std::string& text) {
  const std::vector<std::string> rows = parts_of(text, ';');
  filters::Array array;
  for (std::string row : rows) {
    if (row.find(',') == std::string::npos) {
      const auto is_gap = [](char a, char b) { return a == ' ' && b == ' '; };
      row.erase(std::ranges::unique(row, is_gap).begin(), row.end());
      std::ranges::replace(row, ' ', ',');
    }
    const std::vector<double> numbers = parse_numbers(row, Form::reals);
    if (array.shape.empty()) array.shape.push_back(static_cast<int>(numbers.size()));
    if (std::ssize(numbers) != array.shape[0]) throw UsageError("the rows differ in length");
    array.values.insert(array.values.end(), numbers.begin(), numbers.end());
  }
  if (rows.size() > 1) array.shape.insert(array.shape.begin(), static_cast<int>(rows.size()));
  return array;
}

filters::Array read_small_array(const std::string& path) {
  const io::Array<float> read =
      io::extension_of(path) == ".npy"
          ? io::read_file(path, [](io::Source& source) { return io::read_npy<float>(source); })
          : io::read_grid(path);
  if (read.size() > kLargestArgument) {
    throw headrace::Error(
        fmt::format("{}: {} values are over the limit of {}", path, read.size(), kLargestArgument));
  }
  return {{read.shape().begin(), read.shape().end()}, {read.values().begin(), read.values().end()}};
}

}  // namespace

std::vector<Option> FilterArguments::options() {
  constexpr std::array kPlaceholders{"", "NAME", "N", "N[,N...]", "X", "X[,X...]", "ROWS|FILE"};
  std::vector<Option> options;
  for (const Argument& argument : kFilterArguments) {
    const auto take = [this, &argument](const std::string& text) {
      texts_[argument.name] = text;
      if (argument.form == Form::word) {
        filters::mode_named(text);
      } else if (argument.form == Form::array) {
        if (!names_a_file(text)) parse_rows(text);
      } else if (argument.form != Form::flag) {
        numbers_[argument.name] = parse_numbers(text, argument.form);
      }
    };
    options.push_back({fmt::format("--{}", argument.name),
                       kPlaceholders.at(static_cast<std::size_t>(argument.form)), argument.help,
                       take});
  }
  return options;
}

void FilterArguments::check(const std::string& filter, const std::string& needed,
                            const std::string& allowed) const {
  const auto choices_in = [](const std::string& list) {
    std::vector<std::vector<std::string>> choices;
    for (const std::string& choice : parts_of(list, ' ')) {
      if (!choice.empty()) choices.push_back(parts_of(choice, '|'));
    }
    return choices;
  };
  const auto count_given = [&](const std::vector<std::string>& names) {
    return std::ranges::count_if(names, [&](const std::string& name) { return has(name); });
  };
  std::vector<std::string> known;
  for (const auto& choice : choices_in(needed + ' ' + allowed)) {
    known.insert(known.end(), choice.begin(), choice.end());
    if (count_given(choice) > 1)
      throw UsageError(fmt::format("give only one of --{}", fmt::join(choice, ", --")));
  }
  for (const auto& [name, text] : texts_) {
    if (std::ranges::count(known, name) > 0) continue;
    throw UsageError(fmt::format("{} has no --{}{}{}", filter, name,
                                 known.empty() ? "" : "; it takes --", fmt::join(known, ", --")));
  }
  for (const auto& choice : choices_in(needed)) {
    if (count_given(choice) == 0)
      throw UsageError(fmt::format("{} needs --{}", filter, fmt::join(choice, " or --")));
  }
}

std::vector<std::string> FilterArguments::files() const {
  std::vector<std::string> paths;
  for (const Argument& argument : kFilterArguments) {
    if (argument.form == Form::array && has(argument.name) &&
        names_a_file(texts_.at(argument.name)))
      paths.push_back(texts_.at(argument.name));
  }
  return paths;
}

double FilterArguments::real(const std::string& name, double otherwise) const {
  return has(name) ? numbers_.at(name)[0] : otherwise;
}

int FilterArguments::integer(const std::string& name, int otherwise) const {
  return static_cast<int>(real(name, otherwise));
}

filters::PerAxis<double> FilterArguments::reals_per_axis(const std::string& name) const {
  if (!has(name) || reals(name).size() == 1) return real(name);
  return reals(name);
}

filters::PerAxis<int> FilterArguments::integers_per_axis(const std::string& name) const {
  if (!has(name) || reals(name).size() == 1) return integer(name);
  return *integers(name);
}

std::optional<std::vector<int>> FilterArguments::integers(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  return std::vector<int>(numbers_.at(name).begin(), numbers_.at(name).end());
}

filters::Mode FilterArguments::mode(filters::Mode otherwise) const {
  return has("mode") ? filters::mode_named(texts_.at("mode")) : otherwise;
}

filters::Array FilterArguments::array(const std::string& name) const {
  const std::string& text = texts_.at(name);
  return names_a_file(text) ? read_small_array(text) : parse_rows(text);
}

}  // namespace cli
