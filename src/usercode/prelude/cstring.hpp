#pragma once

#include "usercode/prelude/cstddef.hpp"

namespace std {

using ::memcpy;
using ::memset;

}  // namespace std
