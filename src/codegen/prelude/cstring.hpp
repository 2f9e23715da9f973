#pragma once

#include "codegen/prelude/cstddef.hpp"

namespace std {

using ::memcpy;
using ::memset;

}  // namespace std
