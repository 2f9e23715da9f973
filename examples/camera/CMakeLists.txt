cmake_minimum_required(VERSION 3.25)
project(camera LANGUAGES CXX)

if(NOT TARGET headrace::headrace)
  find_package(headrace REQUIRED)
endif()

add_executable(camera camera.cpp)
target_link_libraries(camera PRIVATE headrace::headrace)
headrace_stages(camera stages.hpp)
