#pragma once

#include <fmt/core.h>

#include <utility>

#include <headrace/error.hpp>

namespace headrace {

template <class Kind = Error, class... Values>
[[noreturn]] void fail(fmt::format_string<Values...> message, Values&&... values) {
  throw Kind(fmt::format(message, std::forward<Values>(values)...));
}

}  // namespace headrace
