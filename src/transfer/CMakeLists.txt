target_sources(headrace PRIVATE array.cpp copy.cpp engine.cpp link.cpp staging.cpp)
