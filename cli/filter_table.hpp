// The filters that `headrace filter` offers.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "filter_arguments.hpp"
#include "io/array.hpp"

namespace cli {

struct FilterCall {
  const FilterArguments& given;
  headrace::AnyField input;
  io::Extents shape;
  /// Those to filter, from the first.
  std::vector<int> axes;
};

struct NamedFilter {
  enum class Result {
    /// Of the input's type.
    grey,
    /// May be negative, or beyond the input's range.
    real,
    mask,
    /// Its pixels have moved, and their alpha with them.
    moved,
    /// One number, above which the mask is set.
    threshold,
  };

  /// SciPy's.
  std::string name;
  Result result;
  /// As for `FilterArguments::check`.
  std::string needed;
  std::string allowed;
  std::function<headrace::AnyField(const FilterCall&)> add;
};

const std::vector<NamedFilter>& named_filters();

/// Dashes may stand for underscores, and a last "_filter" may be left out.
const NamedFilter& filter_named(const std::string& name);

}  // namespace cli
