target_sources(headrace PRIVATE
  call.cpp dispatch.cpp executor.cpp explain.cpp interpreter.cpp memory_plan.cpp overlap.cpp
  prepared.cpp workspace.cpp)
