#pragma once

#include "codegen/prelude/cstdlib.hpp"

using std::abs;
using std::div;
