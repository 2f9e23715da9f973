find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(headrace_cli
  box.cpp cell.cpp command.cpp faces.cpp flux_modes.cpp hotspot.cpp image_batch.cpp info.cpp
  interrupt.cpp laplacian.cpp lattice.cpp main.cpp outputs.cpp progress.cpp pyramid.cpp report.cpp
  runner.cpp tuning.cpp video.cpp)
set_target_properties(headrace_cli PROPERTIES
  OUTPUT_NAME headrace UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32)
# Parsing arguments and printing take no time to run, and most of the time to optimise.
set_source_files_properties(main.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(headrace_cli PRIVATE HEADRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(headrace_cli PRIVATE
  headrace_box headrace_cell headrace_faces headrace_flux headrace_hotspot headrace_io headrace_laplacian
  headrace_lattice headrace_pyramid CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

target_sources(headrace_cli PRIVATE filter.cpp filter_arguments.cpp filter_table.cpp)

target_sources(headrace_cli PRIVATE schedule.cpp)
target_link_libraries(headrace_cli PRIVATE headrace_schedule)

# The command loads this only under mpirun, and so runs where there is no MPI.
target_sources(headrace_cli PRIVATE ranks.cpp)
target_link_libraries(headrace_cli PRIVATE ${CMAKE_DL_LIBS})
if(TARGET headrace_mpi)
  add_library(headrace-ranks MODULE ranks_module.cpp)
  set_target_properties(headrace-ranks PROPERTIES PREFIX "")
  target_compile_options(headrace-ranks PRIVATE -O0)
  target_include_directories(headrace-ranks PRIVATE ${PROJECT_SOURCE_DIR}/apps)
  target_link_libraries(headrace-ranks PRIVATE headrace::mpi)
  add_dependencies(headrace_cli headrace-ranks)
  install(TARGETS headrace-ranks LIBRARY DESTINATION lib)
endif()

target_sources(headrace_cli PRIVATE translate.cpp)
if(TARGET headrace-translate)
  add_dependencies(headrace_cli headrace-translate)
endif()

install(TARGETS headrace_cli)
