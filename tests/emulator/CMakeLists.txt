# Static, so that the tests can be carried to a machine without Boost.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS context)

file(READ kernel_interface.hpp kernel_interface)
file(READ simt_twin.hpp simt_twin)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernel_interface.hpp simt_twin.hpp)
configure_file(embedded_twin.hpp.in embedded_twin.hpp @ONLY)

add_library(headrace_emulator STATIC
  backlog.cpp emulator.cpp fiber.cpp grid.cpp kernels.cpp memory.cpp)
set_target_properties(headrace_emulator PROPERTIES UNITY_BUILD ON)
target_include_directories(headrace_emulator
  PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests
  PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(headrace_emulator PUBLIC headrace::headrace PRIVATE Boost::context fmt::fmt)
# The scheduler is the inner loop of most tests, in every kind of build.
target_compile_options(headrace_emulator PRIVATE -O1)
# ThreadSanitizer keeps one call stack a thread, which fibers would unbalance. See kernels.cpp too.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  target_compile_options(headrace_emulator PRIVATE --param=tsan-instrument-func-entry-exit=0)
endif()
