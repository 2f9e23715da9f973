cmake_minimum_required(VERSION 3.25)
project(tutorial LANGUAGES CXX)

if(NOT TARGET headrace::headrace)
  find_package(headrace REQUIRED)
endif()

add_executable(tutorial tutorial.cpp)
target_link_libraries(tutorial PRIVATE headrace::headrace)
headrace_stages(tutorial stages.hpp)
