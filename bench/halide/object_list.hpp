#pragma once

#include <Halide.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

#include "schedules/common.hpp"

namespace bench::schedules {

/// Compiles a runtime and pipelines into a folder, and lists them in its file `objects` for the
/// linker.
class ObjectList {
 public:
  ObjectList(const std::filesystem::path& folder, const Halide::Target& target)
      : folder_(folder), target_(target) {
    std::filesystem::create_directories(folder);
    list_.exceptions(std::ios::failbit | std::ios::badbit);
    list_.open(folder / "objects");
    Halide::compile_standalone_runtime(folder / "runtime.o", target);
    list("runtime.o");
  }

  /// Returns whether this release takes the schedule. Another one may.
  bool add(const std::string& name, const std::function<Scheduled()>& schedule,
           const std::vector<Halide::Target::Feature>& features = {}) {
    Halide::Target target = target_.with_feature(Halide::Target::NoRuntime);
    target.set_features(features);
    try {
      Scheduled scheduled = schedule();
      scheduled.pipeline.compile_to_object(folder_ / (name + ".o"), scheduled.inputs, name, target);
    } catch (const Halide::Error& error) {
      std::cerr << "warning: this Halide cannot compile " << name << ": " << error.what() << '\n';
      return false;
    }
    list(name + ".o");
    return true;
  }

  void add_source(const std::string& name, const std::string& text) {
    std::ofstream(folder_ / name) << text;
    list(name);
  }

 private:
  void list(const std::string& name) { list_ << folder_ / name << '\n' << std::flush; }

  std::filesystem::path folder_;
  Halide::Target target_;
  std::ofstream list_;
};

}  // namespace bench::schedules
