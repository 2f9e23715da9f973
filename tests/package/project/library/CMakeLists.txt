add_library(scale STATIC)
target_include_directories(scale PUBLIC . include)
target_compile_definitions(scale PUBLIC "GAIN=(1 + 2)" [[LABEL="a, b"]])
headrace_stages(scale scale.hpp)
headrace_stages(scale scale.hpp include/deep/offset.hpp)

add_library(negate SHARED)
