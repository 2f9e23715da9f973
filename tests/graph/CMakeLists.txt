headrace_test(graph_tests pipeline_test.cpp region_test.cpp)
set_target_properties(graph_tests PROPERTIES UNITY_BUILD ON)
