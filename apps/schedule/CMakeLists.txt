add_library(headrace_schedule STATIC EXCLUDE_FROM_ALL
  gantt.cpp header.cpp job_file.cpp job_table.cpp numbers.cpp summary_row.cpp taillard.cpp)
set_target_properties(headrace_schedule PROPERTIES UNITY_BUILD ON)
target_link_libraries(headrace_schedule PUBLIC headrace_io PRIVATE fmt::fmt)
