find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)

add_library(headrace SHARED)
add_library(headrace::headrace ALIAS headrace)
target_compile_features(headrace PUBLIC cxx_std_20)
target_include_directories(headrace
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(headrace PRIVATE fmt::fmt nlohmann_json::nlohmann_json TBB::tbb)

# formula/ and fields/ see public names that the emitter has too, so a unity build keeps them apart.
add_library(headrace_formulas OBJECT)
set_target_properties(headrace_formulas PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(headrace_formulas
  PRIVATE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(headrace_formulas PRIVATE fmt::fmt)
target_sources(headrace PRIVATE $<TARGET_OBJECTS:headrace_formulas>)

foreach(layer graph formula passes plan codegen usercode emit kinds device transfer execute tune flowshop flow fields api filters text directive)
  add_subdirectory(${layer})
endforeach()
if(HEADRACE_MPI AND MPI_FOUND)
  add_subdirectory(distribute)
endif()
