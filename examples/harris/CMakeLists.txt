cmake_minimum_required(VERSION 3.25)
project(harris LANGUAGES CXX)

if(NOT TARGET headrace::headrace)
  find_package(headrace REQUIRED)
endif()

add_executable(harris harris.cpp)
target_link_libraries(harris PRIVATE headrace::headrace)
headrace_stages(harris stages.hpp)
