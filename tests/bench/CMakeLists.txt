find_program(HEADRACE_PYTEST pytest)
add_test(NAME bench.chart COMMAND ${HEADRACE_PYTEST} -q --tb=short -p no:cacheprovider
  ${CMAKE_CURRENT_SOURCE_DIR}/test_chart.py)
set_tests_properties(bench.chart PROPERTIES ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
if(NOT HEADRACE_PYTEST)
  set_tests_properties(bench.chart PROPERTIES DISABLED ON)
endif()
