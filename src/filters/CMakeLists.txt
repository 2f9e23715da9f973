add_library(headrace_filters OBJECT
  interpolation.cpp label_search.cpp measurements.cpp resampling.cpp threshold.cpp
  binary_morphology.cpp extremes.cpp gaussian.cpp generic.cpp grey_morphology.cpp large_ranks.cpp
  linear.cpp loops.cpp rank.cpp structures.cpp weighted_sum.cpp window.cpp
  rules.cpp)
set_target_properties(headrace_filters PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(headrace_filters
  PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(headrace_filters PRIVATE fmt::fmt)
target_sources(headrace PRIVATE $<TARGET_OBJECTS:headrace_filters>)
