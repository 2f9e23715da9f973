cmake_minimum_required(VERSION 3.25)
project(acoustic LANGUAGES CXX)

if(NOT TARGET headrace::headrace)
  find_package(headrace REQUIRED)
endif()

add_executable(acoustic acoustic.cpp)
target_link_libraries(acoustic PRIVATE headrace::headrace)
headrace_stages(acoustic stages.hpp)
