// Words a compiler's message for one who knows only the stage's own text.
#pragma once

#include <string>
#include <string_view>

namespace headrace::usercode {

/// Without our types and names, and short enough for a screen.
std::string in_users_terms(std::string_view message);

/// For a common mistake, what to write instead.
std::string_view way_out(std::string_view message);

}  // namespace headrace::usercode
