headrace_test(api_tests placement_test.cpp)
target_link_libraries(api_tests PRIVATE headrace_emulator)
headrace_stages(api_tests ../support/stages.hpp)
