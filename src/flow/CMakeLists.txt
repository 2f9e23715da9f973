target_sources(headrace PRIVATE chunk_tuner.cpp chunk_work.cpp loop.cpp split_array.cpp)
