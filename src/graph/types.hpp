#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <headrace/detail/type.hpp>

namespace headrace::graph {

using detail::Type;

/// A type with no mangled name, which lasts for ever. Generated code calls it `spelling`.
const Type& spelt_type(const std::string& spelling, std::size_t size, std::size_t alignment);

/// As C++ spells it.
std::string type_name(const Type& type);
bool same_type(const Type& a, const Type& b);

/// The bytes of an element that are known to be bools. Arrays may hold any non-zero byte for true.
std::vector<int> bool_bytes(const Type& type);

/// Refuses a type that generated code cannot name or a launch cannot copy. `user` opens the
/// message.
void require_portable(const Type& type, std::size_t max_bytes, std::string_view user);

}  // namespace headrace::graph
