headrace_test(property_tests
  boxes_test.cpp chunks_test.cpp features.cpp parts_test.cpp plans_test.cpp random_array.cpp random_pipeline.cpp
  random_plan.cpp random_reads.cpp settings.cpp trial.cpp)
target_link_libraries(property_tests PRIVATE headrace_emulator)
headrace_stages(property_tests stages.hpp)
