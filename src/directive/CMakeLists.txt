target_sources(headrace PRIVATE call.cpp containment.cpp dependence.cpp layout.cpp places.cpp run.cpp written_box.cpp)
