cmake_minimum_required(VERSION 3.25)
project(unsharp LANGUAGES CXX)

if(NOT TARGET headrace::headrace)
  find_package(headrace REQUIRED)
endif()

add_executable(unsharp unsharp.cpp)
target_link_libraries(unsharp PRIVATE headrace::headrace)
headrace_stages(unsharp stages.hpp)
