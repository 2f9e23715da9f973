find_package(fmt REQUIRED)
find_package(pugixml REQUIRED)
find_package(ZLIB REQUIRED)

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
headrace_app(faces cascade.cpp detector.cpp faces.cpp group.cpp)
headrace_app(hotspot chip.cpp hotspot.cpp)
headrace_app(laplacian laplacian.cpp)
headrace_app(lattice checks.cpp fields.cpp ildg.cpp lattice.cpp)
headrace_app(pyramid pyramid.cpp)

set_target_properties(headrace_faces headrace_lattice PROPERTIES UNITY_BUILD ON)
target_link_libraries(headrace_faces PRIVATE headrace_pyramid pugixml::pugixml)
target_link_libraries(headrace_lattice PUBLIC headrace_io PRIVATE pugixml::pugixml ZLIB::ZLIB)

add_subdirectory(io)
