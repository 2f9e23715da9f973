headrace_test(flow_tests chunk_tuner_test.cpp chunked_loop_test.cpp loop_property_test.cpp)
set_target_properties(flow_tests PROPERTIES UNITY_BUILD ON)
target_link_libraries(flow_tests PRIVATE headrace_emulator)
headrace_stages(flow_tests stages.hpp)

find_package(TBB REQUIRED)
target_sources(flow_tests PRIVATE
  batch_policy_test.cpp deadline_test.cpp hybrid_test.cpp network_test.cpp sharing_test.cpp
  stop_test.cpp written_test.cpp ../device/heap_counter.cpp)
target_link_libraries(flow_tests PRIVATE TBB::tbb)
