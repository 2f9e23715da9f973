#pragma once

#include <functional>
#include <memory>
#include <string>

#include <headrace/program.hpp>

#include "row.hpp"

namespace bench {

/// One run, with its arrays on the GPU, to be timed under many plans.
struct Subject {
  std::shared_ptr<const hr::Pipeline> pipeline{};
  hr::Bindings inputs{};
  hr::Bindings outputs{};
  hr::Arguments arguments{};
  bool exact = false;
  /// The stage type that takes most of the time, if there are others.
  std::string heavy{};
  /// Owns the arrays. Gives the median in milliseconds, and throws if the outputs are wrong.
  std::function<double(const std::string& name, const hr::Program&)> time_and_check{};
};

/// In workloads/faces.cpp.
Subject one_frame_of_faces(const hr::Device& device, const Settings& settings);

}  // namespace bench
