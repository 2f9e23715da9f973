cmake_minimum_required(VERSION 3.25)
project(headrace VERSION 0.1.0 LANGUAGES CXX)

option(HEADRACE_APPS "Build the headrace command" ${PROJECT_IS_TOP_LEVEL})
option(HEADRACE_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(HEADRACE_BENCH "Build the benchmarks, which need Halide" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra)

add_subdirectory(src)
