// Published inputs and answers, which the repository does not hold.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include <gtest/gtest.h>

inline std::string data_path(const std::string& name) {
  const char* root = std::getenv("HEADRACE_DATA");
  return std::string(root == nullptr ? "HEADRACE_DATA" : root) + "/" + name;
}

#define SKIP_WITHOUT_DATA(folder)                        \
  if (!std::filesystem::is_directory(data_path(folder))) \
  GTEST_SKIP() << data_path(folder) << " is absent; set HEADRACE_DATA"
