target_sources(headrace PRIVATE
  bundle.cpp candidates.cpp compilers.cpp descent.cpp device_trials.cpp difference.cpp
  dispatches.cpp edit.cpp family.cpp forecast.cpp head_start.cpp identity.cpp part_search.cpp
  proposer.cpp regroup.cpp search.cpp store.cpp trial_buffers.cpp trial_runner.cpp)
