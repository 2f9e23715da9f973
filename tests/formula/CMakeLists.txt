headrace_test(formula_tests
  filters_test.cpp graph_test.cpp observe_test.cpp sampling_test.cpp stencil_test.cpp)
target_link_libraries(formula_tests PRIVATE headrace_emulator)
headrace_stages(formula_tests stages.hpp)
