include("${CMAKE_CURRENT_LIST_DIR}/headrace-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/headrace_stages.cmake")
