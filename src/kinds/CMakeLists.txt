target_sources(headrace PRIVATE
  compact/source.cpp
  direct/cpu_source.cpp
  direct/gpu_patches.cpp
  direct/gpu_source.cpp
  histogram/source.cpp
  lines/source.cpp
  march/history.cpp
  march/lane.cpp
  march/source.cpp
  probe/source.cpp
  shares.cpp
  tile/cpu_pass.cpp
  tile/cpu_source.cpp
  tile/gpu_source.cpp)
