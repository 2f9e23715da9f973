#pragma once

#include "usercode/prelude/cstdlib.hpp"

using std::abs;
using std::div;
