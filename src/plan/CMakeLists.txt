target_sources(headrace PRIVATE
  candidates.cpp cost.cpp default_plan.cpp fusion.cpp layout.cpp plan.cpp port_region.cpp schedule.cpp)
target_sources(headrace PRIVATE cpu_candidates.cpp cpu_cost.cpp cpu_layout.cpp)
target_sources(headrace PRIVATE parts.cpp pipelining.cpp)
