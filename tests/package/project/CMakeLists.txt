cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
find_package(headrace REQUIRED)

add_subdirectory(library)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE headrace::headrace scale negate)

# Called away from the target's directory, on a library of which the program uses no symbol.
headrace_stages(negate negate.hpp)
