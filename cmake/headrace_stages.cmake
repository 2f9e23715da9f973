include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

# headrace_stages(TARGET header...)
#
# Embeds in TARGET the text of stage headers and of the headers they include, with the target's
# compile definitions, so that Headrace can compile the stages at run time.
function(headrace_stages target)
  if(NOT TARGET ${target} OR ARGC LESS 2)
    message(FATAL_ERROR "headrace_stages takes a target and at least one header, not \"${ARGV}\"")
  endif()
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "INTERFACE_LIBRARY")
    message(FATAL_ERROR "headrace_stages: ${target} compiles nothing; make it a STATIC library")
  endif()

  set(headers "")
  foreach(header IN LISTS ARGN)
    get_filename_component(header "${header}" ABSOLUTE)
    list(APPEND headers "${header}")
  endforeach()

  string(MD5 digest "${PROJECT_NAME};${target};${headers}")
  string(SUBSTRING ${digest} 0 12 digest)
  string(MAKE_C_IDENTIFIER "headrace_stages_${target}_${digest}" symbol)
  if(TARGET ${symbol})
    return()
  endif()

  set(flags "${CMAKE_CXX_FLAGS}")
  foreach(config IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
    string(TOUPPER ${config} config)
    string(APPEND flags " ${CMAKE_CXX_FLAGS_${config}}")
  endforeach()
  string(REGEX MATCHALL "-D *[A-Za-z0-9_]+" flags "${flags}")

  set(stem "${CMAKE_CURRENT_BINARY_DIR}/headrace_stages/$<CONFIG>/${symbol}")
  file(GENERATE OUTPUT "${stem}.cmake" CONTENT "
set(symbol ${symbol})
set(headers [====[${headers}]====])
set(sources [====[$<TARGET_PROPERTY:${target},SOURCES>]====])
set(source_directory [====[$<TARGET_PROPERTY:${target},SOURCE_DIR>]====])
set(directories [====[$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>]====])
set(compiler_directories [====[${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}]====])
set(definitions [====[$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>]====])
set(options [====[${flags};$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>]====])
" CONDITION $<COMPILE_LANGUAGE:CXX>)

  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/headrace_embed_stages.cmake")
  add_custom_command(OUTPUT "${stem}.cpp"
    COMMAND "${CMAKE_COMMAND}" "-DSTEM=${stem}" -P "${script}"
    DEPENDS "${stem}.cmake" "${script}" ${headers}
    DEPFILE "${stem}.d"
    COMMENT "Embedding the stage headers of ${target}"
    VERBATIM)
  # A target of its own lets the call be made in another directory than TARGET's.
  add_custom_target(${symbol} DEPENDS "${stem}.cpp")
  add_dependencies(${target} ${symbol})
  target_sources(${target} PRIVATE "${stem}.cpp")
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES headrace::headrace)

  # Nothing refers to the registration, so the linker would drop it.
  if(type STREQUAL "STATIC_LIBRARY")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
      "-Wl,--undefined=${symbol}" $<LINK_ONLY:headrace::headrace>)
  elseif(type STREQUAL "SHARED_LIBRARY")
    target_link_options(${target} INTERFACE LINKER:--no-as-needed)
  endif()
endfunction()
