# Users have files like these. Never edit them: a new format version gets new files.
file(READ version1_entry.json version1_entry)
file(READ version1.bundle version1_bundle HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" version1_bundle "${version1_bundle}")
file(CONFIGURE OUTPUT stored_tunings.hpp @ONLY CONTENT [[
#pragma once
#include <string_view>
using namespace std::string_view_literals;
inline constexpr auto kVersion1Entry = R"json(@version1_entry@)json"sv;
inline constexpr auto kVersion1Bundle = "@version1_bundle@"sv;
]])

headrace_test(tune_tests check_test.cpp search_test.cpp store_test.cpp tune_test.cpp)
set_target_properties(tune_tests PROPERTIES UNITY_BUILD ON)
target_include_directories(tune_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tune_tests PRIVATE headrace_emulator)
headrace_stages(tune_tests ../support/stages.hpp stages.hpp)
