#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "usercode/header.hpp"

namespace headrace::usercode {

/// One header given to `headrace_stages`, with all it needs to compile.
struct Unit {
  /// That header, then everything it includes, directly or not.
  std::vector<std::shared_ptr<const Header>> headers;
  /// Those of the target's definitions that the headers mention.
  std::map<std::string, std::string> definitions;
};

using Units = std::vector<std::shared_ptr<const Unit>>;

/// Makes a unit of the first file, which includes the others, for as long as the process lives.
void register_unit(std::vector<EmbeddedFile> files);

/// The units of this process, smallest first, in an order that does not depend on the linker.
std::vector<std::shared_ptr<const Unit>> registered_units();

}  // namespace headrace::usercode
