target_sources(headrace PRIVATE buffer.cpp device.cpp system_info.cpp)
