#pragma once

#include "usercode/tokens.hpp"

namespace headrace::usercode {

/// The names to hide, by renaming, from code whose identifiers are `words`: those that NVRTC
/// declares globally without being asked, and that the code or the prelude may declare again.
Names cuda_names_to_hide(const Names& words);

}  // namespace headrace::usercode
