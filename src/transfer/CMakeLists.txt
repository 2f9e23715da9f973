target_sources(headrace PRIVATE array.cpp copy.cpp engine.cpp lane_trace.cpp link.cpp staging.cpp)
