// generate-cpu DIR avx2|avx512 [PLUGINS]: compiles the baselines of the cpu/ rows, like generate.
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
std::vector<CpuBaseline> by_hand(int lanes) {
  std::vector<CpuBaseline> list;
  const auto name_of = [](const Strips& strips) {
    return "strips_" + std::to_string(strips.rows) + "x" + std::to_string(strips.task.x) +
           (strips.prefetch ? "_prefetch" : "");
  };
  const auto hotspot = [&](int steps, const Strips& strips) {
    list.push_back({"hotspot_8192", name_of(strips) + "_" + std::to_string(steps) + "_steps", steps,
                    [=] { return Hotspot().on_cpu(8192, steps, strips); }});
  };
  hotspot(8, {{512, 512}, 1, lanes});
  hotspot(8, {{512, 512}, 2, lanes, true});
  hotspot(12, {{1024, 256}, 1, lanes});
  hotspot(12, {{1024, 256}, 1, lanes, true});
  hotspot(12, {{512, 128}, 128, lanes});
  for (const Strips& strips : {Strips{{3840, 270}, 1, lanes},
                               {{960, 270}, 1, lanes},
                               {{960, 270}, 1, lanes, true},
                               {{480, 540}, 1, lanes, true},
                               {{768, 72}, 72, lanes}}) {
    list.push_back({"box_f32", name_of(strips), 1, [=] { return Box().on_cpu(strips); }});
  }
  for (const bool slide : {false, true}) {
    list.push_back({"laplacian_3840", slide ? "sliding_planes" : "application", 1, [=] {
                      return Laplacian({3840, 2160}).on_cpu(lanes, 45, slide);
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

void generate_for_cpu(const std::filesystem::path& folder, bool avx512,
                      [[maybe_unused]] const char* plugins) {
  const Halide::Target target(std::string("x86-64-linux-sse41-avx-f16c-fma-avx2") +
                              (avx512 ? "-avx512-avx512_skylake" : ""));
  std::vector<CpuBaseline> baselines = by_hand(avx512 ? 16 : 8);
#ifdef HALIDE_VERSION_MAJOR
  if (plugins != nullptr)
    std::ranges::copy(autoscheduled(plugins, target), std::back_inserter(baselines));
#endif
  ObjectList objects(folder, target);
  std::string index;
  for (const auto& [workload, schedule, steps_per_call, make] : baselines) {
    if (objects.add(workload + "_" + schedule, make))
      index += workload + " " + schedule + " " + std::to_string(steps_per_call) + " ";
  }
  objects.add_source("index.cpp",
                     "extern \"C\" const char* baselines() { return \"" + index + "\"; }\n");
}

}  // namespace
}  // namespace bench::schedules

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    std::cerr << "usage: generate-cpu DIR avx2|avx512 [PLUGINS]\n";
    return 2;
  }
  bench::schedules::generate_for_cpu(argv[1], std::string(argv[2]) == "avx512", argv[3]);
}
