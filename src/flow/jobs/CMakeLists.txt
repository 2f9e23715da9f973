target_sources(headrace PRIVATE
  job_table.cpp calibration.cpp forecast.cpp outcome.cpp planner.cpp proxy.cpp queue.cpp ticket.cpp)
