#pragma once

#include <string_view>

#include "graph/graph.hpp"

namespace headrace::graph {

/// Checks a declared window against its source, and gives it four axes. `user` opens any message.
Read make_read(const detail::ReadSpec& spec, const Field& source, std::string_view user);

}  // namespace headrace::graph
