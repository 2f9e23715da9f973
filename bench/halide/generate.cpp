// generate DIR: compiles Halide's runtime and every baseline pipeline to objects in DIR, and lists
// them in DIR/objects for the linker.
#include <Halide.h>

#include <filesystem>
#include <functional>
#include <iostream>
#include <map>
#include <string>

#include "object_list.hpp"
#include "schedules/box.hpp"
#include "schedules/cell.hpp"
#include "schedules/hotspot.hpp"
#include "schedules/laplacian.hpp"
#include "schedules/pyramid.hpp"

namespace bench::schedules {
namespace {

// The parameters are the best that a search found on an H200.
std::map<std::string, std::function<Scheduled()>> baselines() {
  constexpr Tiling kBoxTiling{.block = {48, 48}, .thread = {1, 16}};
  return {
      {"hotspot_512",
       [] {
         return Hotspot().tiled({.side = 512,
                                 .steps_per_call = 10,
                                 .tiling = {.block = {64, 32}, .thread = {2, 4}},
                                 .share_power = false});
       }},
      {"hotspot_8192",
       [] {
         return Hotspot().tiled({.side = 8192,
                                 .steps_per_call = 6,
                                 .tiling = {.block = {54, 48}, .thread = {2, 8}},
                                 .share_power = true});
       }},
      {"cell_16",
       [] {
         return Cell().boxes(16, {.block = {128, 8, 16}, .thread = {4, 2, 16}});
       }},
      {"cell_512",
       [] {
         return Cell().rows(512, /*rows_per_block=*/4, /*thread=*/{4, 4, 4});
       }},
      {"box_u8", [=] { return Box().fused(Halide::UInt(8), kBoxTiling); }},
      {"box_f32", [=] { return Box().fused(Halide::Float(32), kBoxTiling); }},
      {"pyramid", [] { return Pyramid().stored_grey(); }},
      {"laplacian_960",
       [] {
         return Laplacian({960, 512}).level_by_level();
       }},
      {"laplacian_3840",
       [] {
         return Laplacian({3840, 2160}).level_by_level();
       }},
  };
}

void generate(const std::filesystem::path& folder) {
  // Not "host", which may choose instructions that the measuring machine lacks.
  const Halide::Target target("x86-64-linux-cuda-cuda_capability_86");
  ObjectList objects(folder, target);
  for (const auto& [name, schedule] : baselines()) objects.add(name, schedule);
}

}  // namespace
}  // namespace bench::schedules

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: generate DIR\n";
    return 2;
  }
  bench::schedules::generate(argv[1]);
}
