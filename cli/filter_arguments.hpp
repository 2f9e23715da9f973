// The options of `headrace filter` that are arguments of a filter.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <headrace/filters/arguments.hpp>

#include "command.hpp"

namespace cli {

/// They are known by their names without dashes.
class FilterArguments {
 public:
  std::vector<Option> options();

  /// Each is a list of names with spaces between, in which "a|b" stands for one of the two. Throws
  /// unless all that are `needed` are given, and no others but those `allowed`.
  void check(const std::string& filter, const std::string& needed,
             const std::string& allowed) const;
  /// Those that options name.
  std::vector<std::string> files() const;

  bool has(const std::string& name) const { return texts_.contains(name); }
  std::vector<double> reals(const std::string& name) const { return numbers_.at(name); }
  double real(const std::string& name, double otherwise = 0) const;
  int integer(const std::string& name, int otherwise = 0) const;
  headrace::filters::PerAxis<double> reals_per_axis(const std::string& name) const;
  headrace::filters::PerAxis<int> integers_per_axis(const std::string& name) const;
  std::optional<std::vector<int>> integers(const std::string& name) const;
  headrace::filters::Mode mode(headrace::filters::Mode otherwise) const;
  /// From rows of numbers, or a file. A single row has one axis.
  headrace::filters::Array array(const std::string& name) const;

 private:
  std::map<std::string, std::string> texts_;
  std::map<std::string, std::vector<double>> numbers_;
};

}  // namespace cli
