#include "usercode/type_length.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "usercode/registry.hpp"
#include "usercode/type_name.hpp"

namespace headrace::usercode {
namespace {

std::size_t longest_body(const Header& header, std::string_view name) {
  const Tokens code = lex(header.identity).code;
  std::size_t longest = 0;
  for (std::size_t i = 1; i < code.size(); ++i) {
    if (code[i] != name || !is_one_of(code[i - 1], "struct class")) continue;
    const std::size_t open = std::find(code.begin() + i, code.end(), "{") - code.begin();
    if (open < code.size()) longest = std::max(longest, after_group(code, open) - open);
  }
  return longest;
}

std::size_t measure(const std::vector<std::string>& names) {
  if (names.empty()) return 0;
  const std::string& name = names.front();
  for (const auto& unit : registered_units()) {
    for (const auto& header : unit->headers) {
      if (header->types.contains(name))
        return longest_body(*header, std::string_view(name).substr(name.rfind(':') + 1));
    }
  }
  return 0;
}

}  // namespace

std::size_t definition_length(const graph::Type& type) {
  static std::mutex mutex;
  static auto& lengths = *new std::map<std::string, std::size_t, std::less<>>;
  const std::scoped_lock lock(mutex);
  if (const auto known = lengths.find(type.mangled_name); known != lengths.end())
    return known->second;
  return lengths[type.mangled_name] = measure(names_within(graph::type_name(type)));
}

}  // namespace headrace::usercode
