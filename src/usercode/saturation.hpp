#pragma once

#include <string>
#include <string_view>

namespace headrace::usercode {

/// A template of guards/saturation.hpp, which is included for a text that names it.
inline constexpr std::string_view kSaturated = "::headrace::guards::Saturated";

/// `body`, in which the numbers of each `return {...}` and `emit({...})` saturate as they convert.
std::string saturating_lists(std::string_view body);

}  // namespace headrace::usercode
