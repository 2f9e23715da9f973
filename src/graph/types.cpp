#include "graph/types.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>

#include "graph/fail.hpp"
#include "graph/limits.hpp"

namespace headrace::graph {

const Type& spelt_type(const std::string& spelling, std::size_t size, std::size_t alignment) {
  static auto& mutex = *new std::mutex;
  static auto& types = *new std::map<std::string, Type>;
  const std::scoped_lock lock(mutex);
  const auto [kept, is_new] = types.try_emplace(spelling);
  if (is_new) kept->second = {kept->first.c_str(), size, alignment, true, true, nullptr};
  return kept->second;
}

std::string type_name(const Type& type) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(type.mangled_name, nullptr, nullptr, nullptr), &std::free);
  return name ? name.get() : type.mangled_name;
}

bool same_type(const Type& a, const Type& b) {
  return std::strcmp(a.mangled_name, b.mangled_name) == 0;
}

std::vector<int> bool_bytes(const Type& type) {
  const Type* scalar = &type;
  while (scalar->component != nullptr) scalar = scalar->component;
  const bool is_bool = same_type(*scalar, detail::type_of<bool>());
  std::vector<int> bytes;
  for (std::size_t byte = 0; byte < type.size && (is_bool || scalar->bools != nullptr); ++byte) {
    if (is_bool || scalar->bools[byte % scalar->size] == '1')
      bytes.push_back(static_cast<int>(byte));
  }
  return bytes;
}

void require_portable(const Type& type, std::size_t max_bytes, std::string_view user) {
  const std::string name = type_name(type);
  const auto refuse = [&](std::string_view why) { fail("{}: the type '{}' {}", user, name, why); };
  const auto mentions = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  const std::string remedy = "; declare a named struct in a stage header";

  if (mentions("{lambda") || mentions("$_")) refuse("is a lambda" + remedy);
  if (mentions("(anonymous namespace)")) refuse("is in an anonymous namespace" + remedy);
  if (mentions("{unnamed") || mentions("._anon")) refuse("has no name" + remedy);
  // The Itanium ABI opens the name of a type inside a function with Z.
  if (type.mangled_name[0] == 'Z' || mentions(")::") || mentions(" const::")) {
    refuse("is local to a function" + remedy);
  }
  if (!type.trivially_copyable) refuse("is not trivially copyable");
  const Type* scalar = &type;
  while (scalar->component != nullptr) scalar = scalar->component;
  if (!type.pointer_free || !scalar->pointer_free)
    refuse("holds a pointer, reference or union; pass arrays to a stage as reads");
  if (name.starts_with("long double") || mentions("<long double")) {
    refuse("has no GPU form; use double");
  }
  if (type.size > max_bytes) {
    refuse(fmt::format("has {} bytes; the limit is {}", type.size, max_bytes));
  }
  if (type.alignment > kMaxAlignment) {
    refuse(fmt::format("is aligned to {} bytes; the limit is {}", type.alignment, kMaxAlignment));
  }
}

}  // namespace headrace::graph
