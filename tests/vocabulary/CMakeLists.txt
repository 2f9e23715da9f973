headrace_test(vocabulary_tests collectives_test.cpp harness.cpp loops_test.cpp maps_test.cpp
  numbers_test.cpp stray_test.cpp)
target_link_libraries(vocabulary_tests PRIVATE headrace_emulator)
headrace_stages(vocabulary_tests stages.hpp)
