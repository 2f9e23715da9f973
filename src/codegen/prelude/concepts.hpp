#pragma once

#include "codegen/prelude/type_traits.hpp"
