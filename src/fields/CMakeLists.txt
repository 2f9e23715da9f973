target_sources(headrace_formulas PRIVATE
  any_field.cpp broadcast.cpp field_ranges.cpp formula_stage.cpp functor.cpp indexing.cpp
  merge_formulas.cpp points.cpp random.cpp reductions.cpp sample.cpp scatter.cpp shapes.cpp
  spline.cpp stencil.cpp sweep.cpp text_stage.cpp)
