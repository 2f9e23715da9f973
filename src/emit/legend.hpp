#pragma once

#include <string>
#include <string_view>

namespace headrace::emit {

/// A comment that explains the names of our headers which `source` uses.
std::string legend_of(std::string_view source);

}  // namespace headrace::emit
