target_sources(headrace PRIVATE
  bundle.cpp compilers.cpp contest.cpp descent.cpp device_trials.cpp difference.cpp
  dispatches.cpp edit.cpp family.cpp forecast.cpp head_start.cpp identity.cpp part_search.cpp
  proposer.cpp quotes.cpp regroup.cpp search.cpp stand_ins.cpp store.cpp)
