#include "usercode/unit_choice.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <headrace/error.hpp>

#include "usercode/type_name.hpp"

namespace headrace::usercode {
namespace {

/// The header that declares `name`, if it is one of the standard's.
std::string_view standard_header_of(std::string_view name) {
  if (!name.starts_with("std::")) return {};
  name.remove_prefix(5);
  if (is_one_of(name, "array complex tuple")) return name;
  if (is_one_of(name, "pair integer_sequence")) return "utility";
  if (name == "integral_constant") return "type_traits";
  if (name == "byte") return "cstddef";
  return is_one_of(name, "plus minus multiplies divides less greater bit_and bit_or bit_xor")
             ? "functional"
             : "";
}

/// Whether `header` defines the type `name`, or one that it is nested in.
bool defines_type(const Header& header, std::string_view name) {
  while (!header.types.contains(name)) {
    const std::size_t last = name.rfind("::");
    if (last == std::string_view::npos) return false;
    name = name.substr(0, last);
  }
  return true;
}

template <class Predicate>
std::size_t count_headers(const Unit& unit, Predicate predicate) {
  return std::ranges::count_if(unit.headers,
                               [&](const auto& header) { return predicate(*header); });
}

/// The units in which the most headers satisfy `declares`: they have the specialisations too.
template <class Predicate>
Units best_units(const Units& all, Predicate declares) {
  Units best;
  std::size_t most = 1;
  for (const auto& unit : all) {
    const std::size_t count = count_headers(*unit, declares);
    if (count > most) best.clear();
    most = std::max(most, count);
    if (count == most) best.push_back(unit);
  }
  return best;
}

Units units_declaring(const Units& all, const std::string& name, const std::string& type) {
  Units units = best_units(all, [&](const Header& header) { return defines_type(header, name); });
  if (units.empty() && type.find('&') != std::string::npos) {
    units = best_units(all, [&](const Header& header) { return header.values.contains(name); });
  }
  if (units.empty()) {
    const std::string last_word = name.substr(name.rfind(':') + 1);
    Units with_macros = all;
    std::erase_if(with_macros, [](const auto& unit) {
      return count_headers(*unit, [](const Header& header) { return header.macros_declare; }) == 0;
    });
    units = best_units(with_macros,
                       [&](const Header& header) { return header.words.contains(last_word); });
  }
  if (units.empty()) {
    throw Error(fmt::format(
        "compile: no stage header declares {}{}. Define it at namespace scope in a header, and "
        "list that header in the CMake call headrace_stages(TARGET header...)",
        name, name == type ? "" : fmt::format(", which is part of {}", type)));
  }
  return units;
}

bool unit_contains(const Unit& unit, const Header& wanted) {
  return count_headers(unit, [&](const Header& h) { return h.file.name == wanted.file.name; }) > 0;
}

// Two unrelated headers that define one name: the compiler could be given the wrong one.
void require_one_definition(const Units& candidates, const std::string& name) {
  const auto first_definition = [&](const Unit& unit) -> const Header* {
    for (const auto& header : unit.headers) {
      if (header->types.contains(name)) return header.get();
    }
    return nullptr;
  };
  const Header* ours = first_definition(*candidates.front());
  for (const auto& unit : candidates) {
    const Header* theirs = first_definition(*unit);
    const auto shared = [&](const Header& header) {
      return header.types.contains(name) && unit_contains(*candidates.front(), header);
    };
    if (ours && theirs && count_headers(*unit, shared) == 0 && ours->digest != theirs->digest) {
      throw Error(fmt::format("compile: both {} and {} define {}. Rename one, or use a namespace",
                              ours->path, theirs->path, name));
    }
  }
}

std::string value_in(const Unit& unit, const std::string& macro) {
  const auto found = unit.definitions.find(macro);
  return found == unit.definitions.end() ? "undefined" : found->second;
}

// One header embedded by two targets: nothing tells which of them made the stage.
void require_same_definitions(const Units& candidates) {
  for (const auto& one : candidates) {
    for (const auto& other : candidates) {
      if (one->headers[0]->file.name != other->headers[0]->file.name) continue;
      for (const auto& definition : one->definitions) {
        const std::string& macro = definition.first;
        const auto mentions = [&](const Header& header) { return header.words.contains(macro); };
        if (definition.second != value_in(*other, macro) && count_headers(*one, mentions) > 0) {
          throw Error(fmt::format("compile: two targets embed {}, with {} as {} and as {}",
                                  one->headers[0]->path, macro, definition.second,
                                  value_in(*other, macro)));
        }
      }
    }
  }
}

}  // namespace

Needs choose_units(std::span<const std::string> type_names, const Header* given) {
  Needs needs;
  const Units all = registered_units();
  std::multimap<std::size_t, Units> choices;  // the forced ones come first
  for (const std::string& type : type_names) {
    for (const std::string& name : names_within(type)) {
      if (const auto header = standard_header_of(name); !header.empty()) {
        needs.standard_headers.emplace(header);
      } else if (name.starts_with("headrace::detail::") ||
                 is_one_of(name,
                           "headrace::half headrace::bfloat16 headrace::Sum headrace::Min "
                           "headrace::Max headrace::Results headrace::Outliers")) {
        needs.stage_api = true;
      } else if (given == nullptr || !defines_type(*given, name)) {
        const Units candidates = units_declaring(all, name, type);
        require_one_definition(candidates, name);
        require_same_definitions(candidates);
        choices.emplace(candidates.size(), candidates);
      }
    }
  }

  for (const auto& [count, candidates] : choices) {
    if (std::ranges::find_first_of(candidates, needs.units) != candidates.end()) continue;
    const auto& unit = candidates.front();
    std::erase_if(needs.units,
                  [&](const auto& chosen) { return unit_contains(*unit, *chosen->headers[0]); });
    needs.units.push_back(unit);
  }
  return needs;
}

}  // namespace headrace::usercode
