target_sources(headrace PRIVATE
  array.cpp callers_store.cpp copy.cpp engine.cpp lane_trace.cpp link.cpp page_pool.cpp paged_array.cpp
  staging.cpp store.cpp store_lane.cpp)
