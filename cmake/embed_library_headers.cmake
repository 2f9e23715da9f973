# Script: writes to OUTPUT a {name, text} initialiser for each of FILES, named relative to BASE.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/headrace_embedding.cmake)

set(entries "")
foreach(path IN LISTS FILES)
  file(RELATIVE_PATH name "${BASE}" "${path}")
  _headrace_file_literal(text "${path}")
  string(APPEND entries "{\"${name}\", std::string(${text})},\n")
endforeach()
file(WRITE "${OUTPUT}" "${entries}")
