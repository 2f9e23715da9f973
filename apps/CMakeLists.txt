find_package(fmt REQUIRED)

# headrace_app(NAME SOURCE...): the library headrace_NAME, from the folder NAME and its stages.hpp.
function(headrace_app name)
  list(TRANSFORM ARGN PREPEND ${name}/)
  add_library(headrace_${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(headrace_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(headrace_${name} PUBLIC headrace::headrace PRIVATE fmt::fmt)
  headrace_stages(headrace_${name} ${name}/stages.hpp)
endfunction()

headrace_app(box box.cpp)
headrace_app(cell cell.cpp rule.cpp)
headrace_app(hotspot chip.cpp hotspot.cpp)
headrace_app(laplacian laplacian.cpp)
headrace_app(pyramid pyramid.cpp)

add_subdirectory(io)
