target_sources(headrace PRIVATE array.cpp stager.cpp)
