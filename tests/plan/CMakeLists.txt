# Users have saved plans like these. Never edit them: a new format version gets new files.
file(READ version1_cpu.json version1_cpu)
file(READ version1_gpu.json version1_gpu)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS version1_cpu.json version1_gpu.json)
file(CONFIGURE OUTPUT stored_plans.hpp @ONLY CONTENT [[
#pragma once
inline constexpr const char* kVersion1Cpu = R"(@version1_cpu@)";
inline constexpr const char* kVersion1Gpu = R"(@version1_gpu@)";
]])

headrace_test(plan_tests default_plan_test.cpp format_test.cpp legality_test.cpp)
set_target_properties(plan_tests PROPERTIES UNITY_BUILD ON)
target_include_directories(plan_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(plan_tests PRIVATE headrace_emulator)
