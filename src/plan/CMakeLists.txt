target_sources(headrace PRIVATE
  candidates.cpp cost.cpp default_plan.cpp fusion.cpp layout.cpp plan.cpp port_region.cpp schedule.cpp)
