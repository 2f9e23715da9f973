#include "text/element.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <map>
#include <mutex>

#include "graph/fail.hpp"
#include "graph/limits.hpp"
#include "graph/region.hpp"
#include "graph/types.hpp"
#include "usercode/registry.hpp"

namespace headrace::text {
namespace {

using Kind = Element::Kind;

template <class T>
Element number_like(Kind kind, const char* name) {
  const detail::Type& type = detail::type_of<T>();
  return {kind, name, graph::type_name(type), type};
}

const std::vector<Element>& numbers() {
  static const auto& all =
      *new std::vector<Element>{number_like<float>(Kind::real, "float32"),
                                number_like<double>(Kind::real, "float64"),
                                number_like<half>(Kind::real, "float16"),
                                number_like<bfloat16>(Kind::real, "bfloat16"),
                                number_like<bool>(Kind::boolean, "bool"),
                                number_like<std::int8_t>(Kind::signed_integer, "int8"),
                                number_like<std::int16_t>(Kind::signed_integer, "int16"),
                                number_like<std::int32_t>(Kind::signed_integer, "int32"),
                                number_like<std::int64_t>(Kind::signed_integer, "int64"),
                                number_like<std::uint8_t>(Kind::unsigned_integer, "uint8"),
                                number_like<std::uint16_t>(Kind::unsigned_integer, "uint16"),
                                number_like<std::uint32_t>(Kind::unsigned_integer, "uint32"),
                                number_like<std::uint64_t>(Kind::unsigned_integer, "uint64"),
                                number_like<std::complex<float>>(Kind::complex, "complex64"),
                                number_like<std::complex<double>>(Kind::complex, "complex128")};
  return all;
}

/// Both by spelling.
struct Composites {
  std::mutex mutex;
  std::map<std::string, Element> elements;
};

Composites& composites() {
  static Composites& known = *new Composites;
  return known;
}

const Element& keep(Element element, std::size_t size, std::size_t alignment) {
  if (size > graph::kMaxFunctorBytes)
    fail("{} has {} bytes; the limit is {}", element.name, size, graph::kMaxFunctorBytes);
  element.type = spelt_type(element.spelling, size, alignment);
  if (element.component != nullptr) element.type.component = &element.component->type;
  const std::scoped_lock lock(composites().mutex);
  const auto [kept, is_new] = composites().elements.emplace(element.spelling, element);
  if (is_new && element.kind == Kind::record && !element.files.empty()) {
    usercode::register_unit(element.files);
    kept->second.mark_bools();
  }
  return kept->second;
}

}  // namespace

void Element::mark_bools() {
  bools.assign(type.size, '0');
  const Layout layout(members);
  for (std::size_t index = 0; index < members.size(); ++index) {
    for (const int byte : graph::bool_bytes(members[index].second->type))
      bools[layout.offsets[index] + byte] = '1';
  }
  type.bools = bools.c_str();
}

std::vector<std::int64_t> Element::axes() const {
  std::vector<std::int64_t> extents;
  for (const Element* array = this; array->component != nullptr; array = array->component)
    extents.push_back(static_cast<std::int64_t>(array->type.size / array->component->type.size));
  return extents;
}

const Element& number(std::string_view name) {
  const auto found = std::ranges::find(numbers(), name, &Element::name);
  if (found == numbers().end()) fail("no element can be of the type {}", name);
  return *found;
}

const Element& array_of(const Element& component, std::int64_t count) {
  if (count < 1 || std::cmp_greater(count, graph::kMaxFunctorBytes))
    fail("an array within an element has {} items; it may have 1 to {}", count,
         graph::kMaxFunctorBytes);
  std::string name = component.name;
  name.insert(component.scalar().name.size(), fmt::format("[{}]", count));
  return keep({.kind = Kind::array,
               .name = name,
               .spelling = fmt::format("std::array<{}, {}>", component.spelling, count),
               .type = {},
               .component = &component,
               .files = component.files},
              component.type.size * count, component.type.alignment);
}

const Element& record_of(const Members& members) {
  if (members.empty()) fail("a struct that is an element needs a member");
  std::string declarations;
  std::vector<std::string> names;
  for (const auto& [name, element] : members) {
    require_identifier(name, "a member of a struct");
    declarations += fmt::format("  {} {};\n", element->spelling, name);
    names.push_back(fmt::format("{}: {}", name, element->name));
  }
  const std::string spelling = "headrace_record_" + digest_of({{"", declarations, {}}});
  // A kernel that only copies such elements includes the file by itself, so it has a guard.
  Files files{{"record", fmt::format("#ifndef HAS_{0}\n#define HAS_{0}\n", spelling), {}}};
  files[0].text += standard_includes(declarations);
  for (const auto& [name, element] : members) include(files, element->files);
  files[0].text += fmt::format("struct {} {{\n{}}};\n#endif\n", spelling, declarations);
  const Layout layout(members);
  return keep({.kind = Kind::record,
               .name = fmt::format("{{{}}}", fmt::join(names, ", ")),
               .spelling = spelling,
               .type = {},
               .members = members,
               .files = files},
              layout.size, layout.alignment);
}

const Element& results_of(std::span<const Element* const> parts) {
  Members members{{"first", parts.front()}};
  if (parts.size() > 1) members.emplace_back("rest", &results_of(parts.subspan(1)));
  std::vector<std::string> spellings;
  for (const Element* part : parts) spellings.push_back(part->spelling);
  const Layout layout(members);
  return keep({.kind = Kind::record,
               .name = "several results",
               .spelling = fmt::format("headrace::Results<{}>", fmt::join(spellings, ", ")),
               .type = {},
               .members = members},
              layout.size, layout.alignment);
}

const Element& element_of(const detail::Type& type) {
  for (const Element& element : numbers()) {
    if (graph::same_type(element.type, type)) return element;
  }
  const std::scoped_lock lock(composites().mutex);
  return composites().elements.at(type.mangled_name);
}

Layout::Layout(const Members& members) {
  const auto pad_to = [&](std::size_t unit) { size = graph::round_up(size, unit); };
  for (const auto& [name, element] : members) {
    pad_to(element->type.alignment);
    offsets.push_back(size);
    size += element->type.size;
    alignment = std::max(alignment, element->type.alignment);
  }
  size = std::max<std::size_t>(size, 1);
  pad_to(alignment);
}

// `graph::type_name` leaves as it is a name that does not demangle.
detail::Value value_from(const Element& element, std::span<const std::byte> bytes) {
  if (bytes.size() != element.type.size)
    fail("a value of {} has {} bytes, not {}", element.name, element.type.size, bytes.size());
  detail::Value value{&element.type, {bytes.begin(), bytes.end()}, std::nullopt};
  if (!element.is_integer()) return value;
  const bool is_signed = element.kind == Kind::signed_integer;
  std::int64_t integer = is_signed && bytes.back() >= std::byte{0x80} ? -1 : 0;
  std::memcpy(&integer, bytes.data(), bytes.size());  // little-endian, as every CUDA host is
  if (is_signed || integer >= 0) value.integer = integer;
  return value;
}

}  // namespace headrace::text
