find_package(ZLIB REQUIRED)

headrace_test(apps_test box_test.cpp cell_test.cpp hotspot_test.cpp image_test.cpp)
set_target_properties(apps_test PROPERTIES UNITY_BUILD ON)
target_link_libraries(apps_test PRIVATE
  headrace_box headrace_cell headrace_hotspot headrace_io ZLIB::ZLIB)
