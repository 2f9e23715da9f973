target_sources(headrace PRIVATE
  default_plan.cpp
  fusion.cpp
  layout.cpp
  parts.cpp
  pipelining.cpp
  plan.cpp
  point_pass.cpp
  port_region.cpp
  schedule.cpp
  upgrade.cpp)
