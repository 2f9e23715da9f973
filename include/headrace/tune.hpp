// Finding a fast plan by timing, keeping it, and taking it elsewhere. See docs/tuning.md.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <headrace/plan.hpp>
#include <headrace/program.hpp>

namespace headrace {

/// What a search has found.
struct Tuning {
  Plan plan;
  /// Of one trial run on the device, whose loops may be shorter than the real ones.
  double default_seconds = 0;
  double tuned_seconds = 0;
  double elapsed_seconds = 0;
  std::int64_t plans_timed = 0;
  /// The latest thing tried, for people.
  std::string note{};
  /// Legal plans that failed or gave a wrong result. None was used, and each is a bug in Headrace.
  std::vector<std::string> faults{};
};

struct TuneOptions {
  /// The time to take, compiles included.
  double seconds = 60;
  /// Called on the caller's thread as the search goes. False ends it with the best so far.
  std::function<bool(const Tuning&)> progress{};
};

/// Searches for the fastest plan for this run, on copies: no array of the caller's is written.
/// `program` then uses it at these shapes, and later programs find it in the plan store.
Tuning tune(const Program& program, const Bindings& inputs, const Bindings& outputs,
            const Arguments& arguments = {}, const TuneOptions& options = {});

/// Takes `plan`, tuned elsewhere, as if `tune` had found it for these shapes.
void import_plan(const Program& program, const Plan& plan, const Shapes& inputs,
                 const Arguments& arguments = {});

/// The plan for these shapes with its compiled kernels, as bytes for `Options::bundle`.
std::string export_bundle(const Program& program, const Shapes& inputs,
                          const Arguments& arguments = {});

}  // namespace headrace
