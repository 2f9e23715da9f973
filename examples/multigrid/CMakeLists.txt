cmake_minimum_required(VERSION 3.25)
project(multigrid LANGUAGES CXX)

if(NOT TARGET headrace::headrace)
  find_package(headrace REQUIRED)
endif()

add_executable(multigrid multigrid.cpp)
target_link_libraries(multigrid PRIVATE headrace::headrace)
headrace_stages(multigrid stages.hpp)
