target_sources(headrace PRIVATE
  buffer.cpp chunked_loop.cpp device.cpp host_limits.cpp job_queue.cpp maps.cpp pipeline.cpp
  placement.cpp program.cpp process_network.cpp steps.cpp system_info.cpp token.cpp trace.cpp tune.cpp
  view.cpp)
