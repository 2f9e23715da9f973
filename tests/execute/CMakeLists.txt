headrace_test(execute_tests
  enqueue_test.cpp errors_test.cpp large_test.cpp launch_order_test.cpp meaning_test.cpp overlap_test.cpp
  runs_test.cpp stores_test.cpp streaming_test.cpp volumes_test.cpp
  ../device/heap_counter.cpp)
set_target_properties(execute_tests PROPERTIES UNITY_BUILD ON)
target_link_libraries(execute_tests PRIVATE headrace_emulator ${CMAKE_DL_LIBS})
headrace_stages(execute_tests
  ../support/stages.hpp stages/broken.hpp stages/dividing.hpp stages/truncating.hpp stages/elements.hpp stages/large.hpp
  stages/streaming.hpp stages/two_faced.hpp stages/volumes.hpp)
