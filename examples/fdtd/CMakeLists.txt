cmake_minimum_required(VERSION 3.25)
project(fdtd LANGUAGES CXX)

if(NOT TARGET headrace::headrace)
  find_package(headrace REQUIRED)
endif()

add_executable(fdtd fdtd.cpp)
target_link_libraries(fdtd PRIVATE headrace::headrace)
headrace_stages(fdtd stages.hpp)
