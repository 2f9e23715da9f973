headrace_test(device_tests
  backend_test.cpp cache_test.cpp cuda_queue_test.cpp device_test.cpp emulator_test.cpp
  heap_counter.cpp)
target_link_libraries(device_tests PRIVATE headrace_emulator ${CMAKE_DL_LIBS})
set_target_properties(device_tests PROPERTIES UNITY_BUILD ON)

find_path(HEADRACE_CUDA_INCLUDE_DIR nvrtc.h
  HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
if(EXISTS ${HEADRACE_CUDA_INCLUDE_DIR}/cuda.h)
  add_library(cuda_api_check OBJECT cuda_api_check.cpp)
  target_include_directories(cuda_api_check PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(cuda_api_check SYSTEM PRIVATE ${HEADRACE_CUDA_INCLUDE_DIR})
endif()
