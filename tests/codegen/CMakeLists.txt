headrace_test(stage_header_tests
  guards_test.cpp included_files_test.cpp isolation_test.cpp numbers_test.cpp prelude_test.cpp
  user_code_test.cpp)
set_target_properties(stage_header_tests PROPERTIES UNITY_BUILD ON)
target_link_libraries(stage_header_tests PRIVATE headrace_emulator)
headrace_stages(stage_header_tests
  stages/conversions.hpp stages/divisions.hpp stages/own_names.hpp stages/rare_divisions.hpp
  stages/results.hpp stages/standard_library.hpp)

headrace_test(chain_tests chain_test.cpp)
target_link_libraries(chain_tests PRIVATE headrace_emulator)
headrace_stages(chain_tests chain_stages.hpp)
