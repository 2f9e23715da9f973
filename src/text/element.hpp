// Element types that are described at run time. Each lasts as long as the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <headrace/pipeline.hpp>

#include "graph/types.hpp"

#include "text/files.hpp"

namespace headrace::text {

struct Element;
using Members = std::vector<std::pair<std::string, const Element*>>;

struct Element {
  enum class Kind { boolean, signed_integer, unsigned_integer, real, complex, array, record };

  Kind kind;
  /// For messages, as in "float32", "uint8[3]" and "{x: int32, y: int32}".
  std::string name;
  /// As C++ spells it.
  std::string spelling;
  detail::Type type;
  /// Of an array.
  const Element* component = nullptr;
  /// Of a record.
  Members members{};
  /// What defines it, unless the language or the library does.
  Files files{};
  /// What a record's `type.bools` points to, once `mark_bools` was called where it is kept.
  std::string bools{};

  void mark_bools();
  bool is_integer() const { return kind <= Kind::unsigned_integer; }
  /// What is left once arrays are spelt out as axes.
  const Element& scalar() const { return component != nullptr ? component->scalar() : *this; }
  std::vector<std::int64_t> axes() const;
};

/// By NumPy's name: "bool", "int8" to "uint64", "float16" to "complex128", or "bfloat16".
const Element& number(std::string_view name);
const Element& array_of(const Element& component, std::int64_t count);
const Element& record_of(const Members& members);
/// `Results<...>`, as a record of its first value and the rest.
const Element& results_of(std::span<const Element* const> parts);
const Element& element_of(const detail::Type& type);

/// Where C++ puts the members of a struct.
struct Layout {
  explicit Layout(const Members& members);

  std::vector<std::size_t> offsets;
  std::size_t size = 0;
  std::size_t alignment = 1;
};

using graph::spelt_type;

detail::Value value_from(const Element& element, std::span<const std::byte> bytes);

}  // namespace headrace::text
