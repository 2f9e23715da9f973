headrace_test(kinds_tests choices_test.cpp marches_test.cpp rings_test.cpp scans_test.cpp uniform_test.cpp)
set_target_properties(kinds_tests PROPERTIES UNITY_BUILD ON)
target_link_libraries(kinds_tests PRIVATE headrace_emulator)
headrace_stages(kinds_tests ../passes/stages.hpp ../property/stages.hpp stages.hpp)
