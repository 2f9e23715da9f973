find_package(CLI11 REQUIRED)
find_package(CUDAToolkit REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_path(HALIDE_14_INCLUDE HalideRuntimeCuda.h PATH_SUFFIXES halide14 REQUIRED)
find_library(HALIDE_14_LIBRARY Halide14 REQUIRED)
set(HEADRACE_HALIDE_WHEEL "" CACHE PATH "Where pip installed a newer Halide (--target), if it did")

add_executable(headrace-bench
  gpu.cpp gpu_row.cpp halide_call.cpp halide_peer.cpp host_rows.cpp main.cpp our_plans.cpp referee.cpp report.cpp
  workloads/box.cpp workloads/cell.cpp workloads/hotspot.cpp
  workloads/laplacian.cpp workloads/pyramid.cpp)
target_include_directories(headrace-bench PRIVATE .)
target_include_directories(headrace-bench SYSTEM PRIVATE
  ${CUDAToolkit_INCLUDE_DIRS} ${HALIDE_14_INCLUDE})
target_link_libraries(headrace-bench PRIVATE
  headrace_box headrace_cell headrace_hotspot headrace_laplacian headrace_pyramid
  CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

target_sources(headrace-bench PRIVATE plan_space.cpp tune_rows.cpp workloads/examples.cpp)
target_include_directories(headrace-bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
headrace_stages(headrace-bench
  ../examples/acoustic/stages.hpp ../examples/harris/stages.hpp ../examples/unsharp/stages.hpp)

target_sources(headrace-bench PRIVATE dispatch/heats.cpp dispatch/rows.cpp dispatch/variants.cpp)

# OpenCV is linked statically, and its unused code dropped: its shared libraries bring in 32 MB.
find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)
find_path(OPENCV_INCLUDE opencv2/objdetect.hpp PATH_SUFFIXES opencv4 REQUIRED)
target_sources(headrace-bench PRIVATE opencv_peer.cpp workloads/faces.cpp)
target_include_directories(headrace-bench SYSTEM PRIVATE ${OPENCV_INCLUDE})
target_link_libraries(headrace-bench PRIVATE headrace_faces headrace_io
  libopencv_objdetect.a libopencv_imgproc.a libopencv_core.a -l:libGLX.so.0 TBB::tbb ZLIB::ZLIB)
target_link_options(headrace-bench PRIVATE LINKER:--gc-sections)

target_sources(headrace-bench PRIVATE workloads/chunks.cpp)
target_link_libraries(headrace-bench PRIVATE headrace_lattice)

# lib/halide-VERSION.so: that release's runtime and the pipelines that it compiled. The runtimes
# have the same symbols, so each lives in a module of its own.
function(halide_module version include library)
  set(generator generate-halide-${version})
  add_executable(${generator} halide/generate.cpp)
  target_include_directories(${generator} SYSTEM PRIVATE ${include})
  target_link_libraries(${generator} PRIVATE ${library})
  target_compile_options(${generator} PRIVATE -O0)
  if(NOT version EQUAL 14)
    set_target_properties(${generator} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # lint it once
  endif()

  set(objects ${CMAKE_CURRENT_BINARY_DIR}/halide-${version})
  set(module ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/halide-${version}.so)
  add_custom_command(OUTPUT ${module}
    COMMAND ${generator} ${objects}
    COMMAND ${CMAKE_CXX_COMPILER} -shared -Wl,-Bsymbolic,-z,defs,-z,noexecstack
            -o ${module} @${objects}/objects
    DEPENDS ${generator}
    VERBATIM)
  add_custom_target(halide-${version} DEPENDS ${module})
  add_dependencies(headrace-bench halide-${version})
endfunction()

halide_module(14 ${HALIDE_14_INCLUDE} ${HALIDE_14_LIBRARY})
if(HEADRACE_HALIDE_WHEEL)
  set(wheel ${HEADRACE_HALIDE_WHEEL}/halide)
  file(STRINGS ${wheel}/include/HalideRuntime.h line REGEX "^#define HALIDE_VERSION_MAJOR ")
  string(REGEX MATCH "[0-9]+" version "${line}")
  halide_module(${version} ${wheel}/include ${wheel}/lib64/libHalide.so)
endif()
