cmake_minimum_required(VERSION 3.25)
project(sweep LANGUAGES CXX)

if(NOT TARGET headrace::headrace)
  find_package(headrace REQUIRED)
endif()

add_executable(sweep sweep.cpp)
target_link_libraries(sweep PRIVATE headrace::headrace)
