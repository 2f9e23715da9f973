#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "usercode/registry.hpp"

namespace headrace::usercode {

/// What must be included before some types can be named.
struct Needs {
  std::vector<std::shared_ptr<const Unit>> units;
  Names standard_headers;
  bool stage_api = false;
};

/// Picks few and small units, so that a kernel does not depend on unrelated stage headers.
/// Throws `Error` for a type that none declares, or that two declare differently. The types that
/// `given` defines need no unit.
Needs choose_units(std::span<const std::string> type_names, const Header* given = nullptr);

}  // namespace headrace::usercode
