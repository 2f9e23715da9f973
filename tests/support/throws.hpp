#pragma once

#include <gtest/gtest.h>

#include <string>

#include <headrace/error.hpp>

namespace headrace::test {

template <class Exception = Error>
testing::AssertionResult throws(const std::string& part, const auto& action) {
  try {
    action();
  } catch (const Exception& error) {
    if (std::string(error.what()).find(part) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// The statement must throw an `Error` whose message holds `part`.
#define EXPECT_ERROR(part, ...) EXPECT_TRUE(::headrace::test::throws(part, [&] { __VA_ARGS__; }))

}  // namespace headrace::test
