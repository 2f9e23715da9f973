cmake_minimum_required(VERSION 3.25)
project(heat LANGUAGES CXX)

if(NOT TARGET headrace::headrace)
  find_package(headrace REQUIRED)
endif()

add_executable(heat heat.cpp)
target_link_libraries(heat PRIVATE headrace::headrace)
headrace_stages(heat stages.hpp)
