# Users have saved plans like these. Never edit them: a new format version gets new files.
foreach(name version1_cpu version1_gpu version1_parts)
  file(READ ${name}.json ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name}.json)
endforeach()
file(CONFIGURE OUTPUT stored_plans.hpp @ONLY CONTENT [[
#pragma once
inline constexpr const char* kVersion1Cpu = R"(@version1_cpu@)";
inline constexpr const char* kVersion1Gpu = R"(@version1_gpu@)";
inline constexpr const char* kVersion1Parts = R"(@version1_parts@)";
]])

headrace_test(plan_tests default_plan_test.cpp format_test.cpp legality_test.cpp)
set_target_properties(plan_tests PROPERTIES UNITY_BUILD ON)
target_include_directories(plan_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(plan_tests PRIVATE headrace_emulator)
