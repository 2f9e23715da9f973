// Finds labels among keys that may be any numbers, in any order.
#pragma once

#include <cstdint>

#include <headrace/any_field.hpp>

namespace headrace::filters {

class LabelSearch {
 public:
  /// `keys` has one axis. A run in which that is longer than `longest` throws.
  LabelSearch(const AnyField& keys, std::int64_t longest);

  /// For each label a number below that of the keys, which only equal labels share; or -1 if it is
  /// no key.
  AnyField slots_of(const AnyField& labels) const;

 private:
  int bits_;
  AnyField sorted_;
};

}  // namespace headrace::filters
