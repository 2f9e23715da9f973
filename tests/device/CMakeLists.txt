find_package(TBB REQUIRED)

headrace_test(device_tests
  backend_test.cpp cache_test.cpp cuda_queue_test.cpp device_test.cpp emulator_test.cpp
  extrema_test.cpp heap_counter.cpp host_limits_test.cpp machines_test.cpp)
target_link_libraries(device_tests PRIVATE headrace_emulator TBB::tbb ${CMAKE_DL_LIBS})
set_target_properties(device_tests PROPERTIES UNITY_BUILD ON)
headrace_stages(device_tests ../support/stages.hpp extrema.hpp)

# Stand-ins with the sonames of the driver and of NVRTC, in a folder on no search path.
function(headrace_stand_in role name version)
  add_library(stand_in_${name} SHARED stand_in/answers.cpp stand_in/idle.cpp)
  target_compile_features(stand_in_${name} PRIVATE cxx_std_20)
  target_include_directories(stand_in_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
    UNITY_BUILD OFF LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand_in)
  add_dependencies(device_tests stand_in_${name})
  target_compile_definitions(device_tests PRIVATE
    HEADRACE_STAND_IN_${role}="$<TARGET_FILE:stand_in_${name}>")
endfunction()
headrace_stand_in(DRIVER cuda 1)
headrace_stand_in(NVRTC nvrtc 12)

find_path(HEADRACE_CUDA_INCLUDE_DIR nvrtc.h
  HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
if(EXISTS ${HEADRACE_CUDA_INCLUDE_DIR}/cuda.h)
  add_library(cuda_api_check OBJECT cuda_api_check.cpp)
  target_include_directories(cuda_api_check PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(cuda_api_check SYSTEM PRIVATE ${HEADRACE_CUDA_INCLUDE_DIR})
endif()
