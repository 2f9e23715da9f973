find_program(HEADRACE_PYTEST pytest)
if(TARGET headrace_mpi)
  set(mpi_topics ranks)
endif()
foreach(topic ${mpi_topics} calls faces filter flux grids images lattice limits pyramids schedule signals
    tiff trace translate tuning video)
  add_test(NAME cli.${topic} COMMAND ${HEADRACE_PYTEST} -q --tb=short -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
  set_tests_properties(cli.${topic} PROPERTIES
    ENVIRONMENT "HEADRACE_COMMAND=$<TARGET_FILE:headrace_cli>;PYTHONDONTWRITEBYTECODE=1")
  if(NOT HEADRACE_PYTEST)
    set_tests_properties(cli.${topic} PROPERTIES DISABLED ON)
  endif()
endforeach()
