target_sources(headrace PRIVATE
  alarms.cpp call.cpp dispatch.cpp executor.cpp explain.cpp group_launch.cpp interpreter.cpp launch_order.cpp loop_kernel.cpp memory_plan.cpp oracle.cpp overlap.cpp
  prepared.cpp workspace.cpp)
target_sources(headrace PRIVATE
  tasks/cpu_tasks.cpp tasks/crews.cpp tasks/dependencies.cpp tasks/part_call.cpp
  tasks/part_launcher.cpp tasks/prepared_part.cpp tasks/relays.cpp tasks/task_graph.cpp tasks/task_grid.cpp stray_reads.cpp tracer.cpp)
target_sources(headrace PRIVATE
  course.cpp frame_run.cpp chunks/cyclic.cpp chunks/fitting.cpp chunks/group_regions.cpp
  chunks/memory_limit.cpp chunks/pass.cpp chunks/pass_run.cpp chunks/route.cpp
  chunks/route_run.cpp chunks/spills.cpp)
