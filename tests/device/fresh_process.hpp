#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

/// Runs the statements in a new process, in which Headrace has loaded, read and said nothing yet.
/// Its stderr must match `said`, a regular expression.
#define EXPECT_IN_FRESH_PROCESS(said, ...)                          \
  GTEST_FLAG_SET(death_test_style, "threadsafe");                   \
  EXPECT_EXIT(                                                      \
      {                                                             \
        { __VA_ARGS__; }                                            \
        std::_Exit(testing::Test::HasFailure() ? EXIT_FAILURE : 0); \
      },                                                            \
      testing::ExitedWithCode(0), said)
