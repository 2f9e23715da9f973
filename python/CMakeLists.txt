find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# pip puts nanobind in a new place for every build. From a copy, nothing is compiled twice.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_source OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET nanobind_source PARENT_PATH nanobind_source)
file(COPY ${nanobind_source} DESTINATION .)
set(nanobind_DIR ${CMAKE_CURRENT_BINARY_DIR}/nanobind/cmake)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN headrace
  binding/arrays.cpp binding/filters.cpp binding/flowshop.cpp binding/formula.cpp binding/gil.cpp
  binding/interpolation.cpp binding/jit.cpp binding/measurements.cpp
  binding/module.cpp binding/pipeline.cpp binding/program.cpp binding/sweep.cpp
  binding/window_filters.cpp)
target_link_libraries(_core PRIVATE headrace_text)
set_target_properties(_core nanobind-static PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(_core PROPERTIES EXPORT_COMPILE_COMMANDS ON INSTALL_RPATH "$ORIGIN/lib")
# Optimising further takes longer, and saves a call nothing that can be measured.
target_compile_options(nanobind-static PUBLIC -Og)
# Except in a warm call under jit.
set_source_files_properties(binding/jit.cpp PROPERTIES COMPILE_OPTIONS -O2)

# The installation is the package's folder. The `cuda` extra puts NVRTC beside it.
set_property(TARGET headrace APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../../nvidia/cu13/lib")
install(TARGETS _core LIBRARY DESTINATION .)
file(GLOB nanobind_license ${nanobind_source}-*.dist-info/licenses/LICENSE)
install(CODE "
  set(nanobind_license \"${nanobind_license}\")
  set(programs \"$<TARGET_FILE:headrace_cli>\")
  include(\"${CMAKE_CURRENT_SOURCE_DIR}/install_libraries.cmake\")")

if(HEADRACE_BENCH)
  add_subdirectory(../bench/model model)
endif()
