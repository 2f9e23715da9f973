target_sources(headrace PRIVATE
  buffer.cpp device.cpp pipeline.cpp program.cpp system_info.cpp tune.cpp view.cpp)
