# Writes embedded/NAME.inc for `target`: the files under `base` that match the further arguments.
function(embed_headers target name base)
  list(TRANSFORM ARGN PREPEND ${base}/)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.inc)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed_library_headers.cmake)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DBASE=${base} "-DFILES=${files}" -P ${script}
    DEPENDS ${files} ${script}
    VERBATIM)
  add_custom_target(headrace_embed_${name} DEPENDS ${output})
  add_dependencies(${target} headrace_embed_${name})
endfunction()

embed_headers(headrace kernels ${PROJECT_SOURCE_DIR}/src codegen/kernels/*.hpp)
target_include_directories(headrace PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_sources(headrace PRIVATE arguments.cpp embedded.cpp)
