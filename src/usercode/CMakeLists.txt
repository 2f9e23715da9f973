embed_headers(headrace prelude ${PROJECT_SOURCE_DIR}/src usercode/prelude/*.hpp)
embed_headers(headrace guards ${PROJECT_SOURCE_DIR}/src usercode/guards/*.hpp)
embed_headers(headrace numbers ${PROJECT_SOURCE_DIR}/include headrace/numbers.hpp)
embed_headers(headrace operators ${PROJECT_SOURCE_DIR}/include headrace/operators.hpp)
target_include_directories(headrace PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_sources(headrace PRIVATE
  cuda_names.cpp
  declarations.cpp
  division.cpp
  editor.cpp
  embedded.cpp
  header.cpp
  isolation.cpp
  macros.cpp
  operator_arguments.cpp
  overloaded_operators.cpp
  registry.cpp
  report.cpp
  report_terms.cpp
  saturation.cpp
  standard_headers.cpp
  structs.cpp
  tokens.cpp
  operations.cpp
  type_name.cpp
  unit_choice.cpp
  unset_locals.cpp
  user_code.cpp
  work.cpp)
