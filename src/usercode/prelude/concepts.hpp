#pragma once

#include "usercode/prelude/type_traits.hpp"
