target_sources(headrace PRIVATE
  error_flags.cpp call.cpp call_stores.cpp transfer_strategy.cpp dispatch.cpp executor.cpp explain.cpp frame_run.cpp group_launch.cpp
  interpretable.cpp interpreter.cpp kernel_set.cpp launch_order.cpp loop_walker.cpp memory_order.cpp memory_plan.cpp oracle.cpp
  overlap.cpp prepared.cpp recording.cpp stop_flags.cpp stray_reads.cpp strips.cpp tracer.cpp workspace.cpp
  chunks/cyclic.cpp chunks/fitting.cpp chunks/group_regions.cpp chunks/memory_limit.cpp
  chunks/chunk_pass.cpp chunks/pass_run.cpp chunks/out_of_core_plan.cpp chunks/out_of_core_run.cpp chunks/spills.cpp
  chunks/windows.cpp
  tasks/cpu_tasks.cpp tasks/block_pools.cpp tasks/dependencies.cpp tasks/part_call.cpp
  tasks/part_launcher.cpp tasks/prepared_part.cpp tasks/halo_exchanges.cpp tasks/task_graph.cpp
  tasks/task_grid.cpp default_plans.cpp)

target_include_directories(headrace PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
embed_headers(headrace interpreter ${PROJECT_SOURCE_DIR}/include
  headrace/detail/collective.hpp headrace/detail/stage.hpp headrace/detail/type.hpp
  headrace/field.hpp headrace/maps.hpp headrace/reads.hpp headrace/size.hpp)
