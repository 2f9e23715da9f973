# A sanitized library cannot be loaded by a plain Python.
if(CMAKE_EXE_LINKER_FLAGS MATCHES "-fsanitize" OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

set(definitions CMAKE_UNITY_BUILD=$<BOOL:${CMAKE_UNITY_BUILD}>)
foreach(name CMAKE_CXX_COMPILER CMAKE_COMPILE_WARNING_AS_ERROR CMAKE_UNITY_BUILD_BATCH_SIZE)
  if(DEFINED ${name})
    list(APPEND definitions ${name}=${${name}})
  endif()
endforeach()
foreach(route wheel git)
  add_test(NAME python.${route} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${route} ${definitions})
endforeach()
# The formulas' tests also run in the emulator, which this puts in the place of every device.
set_target_properties(headrace_emulator PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(emulated_device MODULE emulated_device.cpp)
target_link_libraries(emulated_device PRIVATE headrace_emulator)
set_tests_properties(python.wheel PROPERTIES
  ENVIRONMENT HEADRACE_TEST_EMULATOR=$<TARGET_FILE:emulated_device>)
# The second then finds the binding's objects, and the kernels, in the caches.
set_tests_properties(python.git PROPERTIES DEPENDS python.wheel)
# It is the longest test, so it starts first.
set_tests_properties(python.wheel PROPERTIES COST 1000 TIMEOUT 1200)
