#pragma once

#include <gtest/gtest.h>

#include <string>

#include <headrace/error.hpp>

namespace headrace::test {

/// Drops each " (file.cpp:12)" that follows a stage's name.
inline std::string without_places(std::string message) {
  for (auto end = message.find("pp:"); end != std::string::npos;
       end = message.find("pp:", end + 1)) {
    const auto begin = message.rfind(" (", end);
    if (begin == std::string::npos || message.find(' ', begin + 1) < end) continue;
    message.erase(begin, message.find(')', end) + 1 - begin);
    end = begin;
  }
  return message;
}

template <class Exception = Error>
testing::AssertionResult throws(const std::string& part, const auto& action) {
  try {
    action();
  } catch (const Exception& error) {
    if (std::string(error.what()).find(part) != std::string::npos ||
        without_places(error.what()).find(part) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// The statement must throw an `Error` whose message holds `part`.
#define EXPECT_ERROR(part, ...) EXPECT_TRUE(::headrace::test::throws(part, [&] { __VA_ARGS__; }))

}  // namespace headrace::test
