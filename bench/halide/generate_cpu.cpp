// generate-cpu DIR [PLUGINS]: compiles the baselines of the cpu/ rows, like generate.
// With the folder of Halide's autoschedulers, it adds their schedules to those made by hand.
#include <Halide.h>

#include <filesystem>
#include <functional>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "object_list.hpp"
#include "schedules/box.hpp"
#include "schedules/hotspot.hpp"
#include "schedules/laplacian.hpp"

namespace bench::schedules {
namespace {

struct CpuBaseline {
  std::string workload;
  std::string schedule;
  int steps_per_call;
  std::function<Scheduled()> make;
};

/// No one schedule is the best on every processor, so the benchmark picks among several.
std::vector<CpuBaseline> by_hand() {
  std::vector<CpuBaseline> list;
  const auto name_of = [](const Strips& strips) {
    return "strips_" + std::to_string(strips.rows) + "x" + std::to_string(strips.task.x);
  };
  const auto hotspot = [&](int steps, const Strips& strips) {
    list.push_back({"hotspot_8192", name_of(strips) + "_" + std::to_string(steps) + "_steps", steps,
                    [=] { return Hotspot().on_cpu(8192, steps, strips); }});
  };
  hotspot(12, {{1024, 256}, 1});
  hotspot(12, {{2048, 512}, 2});
  hotspot(20, {{1024, 512}, 4});
  hotspot(12, {{512, 128}, 128});
  for (const Strips& strips :
       {Strips{{960, 270}, 1}, {{1920, 135}, 5}, {{768, 72}, 72}, {{384, 135}, 135}}) {
    list.push_back({"box_f32", name_of(strips), 1, [=] { return Box().on_cpu(strips); }});
  }
  for (const bool slide : {false, true}) {
    list.push_back({"laplacian_3840", slide ? "sliding_planes" : "application", 1, [=] {
                      return Laplacian({3840, 2160}).on_cpu(45, slide);
                    }});
  }
  return list;
}

#ifdef HALIDE_VERSION_MAJOR
std::vector<CpuBaseline> autoscheduled(const std::filesystem::path& plugins,
                                       const Halide::Target& target) {
  constexpr int kSteps = 8;
  const std::vector<CpuBaseline> algorithms{
      {"hotspot_8192", "", kSteps, [] { return Hotspot().on_cpu(8192, kSteps, std::nullopt); }},
      {"box_f32", "", 1, [] { return Box().on_cpu(std::nullopt); }},
      {"laplacian_3840", "", 1, [] {
         return Laplacian({3840, 2160}).unscheduled();
       }}};
  std::vector<CpuBaseline> list;
  for (const std::string name : {"Adams2019", "Mullapudi2016"}) {
    std::string plugin = name;
    plugin[0] = static_cast<char>(std::tolower(plugin[0]));
    Halide::load_plugin(plugins / ("libautoschedule_" + plugin + ".so"));
    for (const CpuBaseline& algorithm : algorithms) {
      list.push_back(
          {algorithm.workload, name, algorithm.steps_per_call, [=] {
             Scheduled scheduled = algorithm.make();
             scheduled.pipeline.apply_autoscheduler(target, {name, {{"parallelism", "16"}}});
             return scheduled;
           }});
    }
  }
  return list;
}
#endif

void generate_for_cpu(const std::filesystem::path& folder, [[maybe_unused]] const char* plugins) {
  using Halide::Target;
  const Target target("x86-64-linux-sse41-avx-f16c-fma-avx2");
  std::vector<CpuBaseline> baselines = by_hand();
#ifdef HALIDE_VERSION_MAJOR
  if (plugins != nullptr) {
    const Target widest = target.with_feature(Target::AVX512).with_feature(Target::AVX512_Skylake);
    std::ranges::copy(autoscheduled(plugins, widest), std::back_inserter(baselines));
  }
#endif
  ObjectList objects(folder, target);
  std::string index;
  for (const CpuBaseline& baseline : baselines) {
    // An autoscheduler searches for up to a minute, so both targets get the same schedule.
    std::optional<Scheduled> made;
    const auto make_once = [&] { return made ? *made : made.emplace(baseline.make()); };
    const auto add = [&](const std::string& schedule,
                         const std::vector<Target::Feature>& features) {
      if (objects.add(baseline.workload + "_" + schedule, make_once, features))
        index += baseline.workload + " " + schedule + " " +
                 std::to_string(baseline.steps_per_call) + " ";
    };
    add(baseline.schedule + "_avx2", {});
    add(baseline.schedule + "_avx512", {Target::AVX512, Target::AVX512_Skylake});
  }
  objects.add_source("index.cpp",
                     "extern \"C\" const char* baselines() { return \"" + index + "\"; }\n");
}

}  // namespace
}  // namespace bench::schedules

int main(int argc, char** argv) {
  if (argc != 2 && argc != 3) {
    std::cerr << "usage: generate-cpu DIR [PLUGINS]\n";
    return 2;
  }
  bench::schedules::generate_for_cpu(argv[1], argv[2]);
}
