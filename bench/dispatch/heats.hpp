// Times a subject under plans that the rows write themselves, with the library's own planner.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "dispatch/subject.hpp"
#include "plan/schedule.hpp"
#include "tune/trials.hpp"

namespace bench {

struct Entry {
  std::string name;
  hr::plan::Plan plan;
  /// Infinite if the plan was refused.
  double ms = std::numeric_limits<double>::infinity();
  std::string refusal{};
};
using Entries = std::vector<Entry>;

class Heats {
 public:
  Heats(Subject subject, const hr::Device& device);

  const Subject& subject() const { return subject_; }
  hr::tuning::TuningProblem problem() const;
  hr::plan::Plan default_plan() const;
  hr::plan::Plan tuned_plan(double seconds) const;

  /// Times each briefly, and puts the fastest first.
  void screen(Entries& entries) const;
  /// Times one in full, and checks its outputs.
  Timing confirm(const Entry& entry, Role role) const;
  /// Of the time from the first task's start to the last one's end, the share that the blocks
  /// spend outside tasks: scheduling, and waiting for producers.
  double share_outside_tasks(const hr::plan::Plan& plan) const;

 private:
  hr::Program program_of(const hr::plan::Plan& plan, hr::Options options = {}) const;
  void run(const hr::Program& program) const;

  Subject subject_;
  hr::Device device_;
  hr::Shapes shapes_;
  hr::Program unplanned_;
  hr::graph::Sizes sizes_;
};

}  // namespace bench
