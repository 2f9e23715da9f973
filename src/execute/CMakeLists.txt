target_sources(headrace PRIVATE
  alarms.cpp call.cpp dispatch.cpp executor.cpp explain.cpp group_launch.cpp interpreter.cpp launch_order.cpp memory_plan.cpp oracle.cpp overlap.cpp
  prepared.cpp workspace.cpp)
