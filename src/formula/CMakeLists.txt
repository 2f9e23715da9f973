target_sources(headrace_formulas PRIVATE
  b_spline.cpp chains.cpp complex_ufuncs.cpp evaluate.cpp formula.cpp functions.cpp graph.cpp interpolation.cpp
  nan_checks.cpp number.cpp pairs.cpp philox.cpp print.cpp ranges.cpp real_ufuncs.cpp selection.cpp serialise.cpp
  sharing.cpp tiling.cpp trace.cpp ufuncs.cpp)
