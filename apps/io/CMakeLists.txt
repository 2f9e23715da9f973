find_package(PkgConfig REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(exif REQUIRED IMPORTED_TARGET libexif)
find_library(HEADRACE_CSV_LIBRARY csv REQUIRED)

add_library(headrace_io STATIC EXCLUDE_FROM_ALL
  array.cpp csv.cpp grid.cpp grid_table.cpp image.cpp jpeg.cpp labels.cpp lines.cpp live_input.cpp
  npy.cpp npy_header.cpp orientation.cpp png.cpp sink.cpp source.cpp stored_type.cpp text_grid.cpp
  tiff.cpp tiff_file.cpp tiff_page.cpp volume.cpp y4m.cpp)
set_target_properties(headrace_io PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32)
target_include_directories(headrace_io PUBLIC ..)
target_link_libraries(headrace_io
  PUBLIC headrace::headrace
  PRIVATE fmt::fmt PkgConfig::exif JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB ${HEADRACE_CSV_LIBRARY})
