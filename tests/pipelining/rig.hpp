// Pipelines of one stage, so that few kernels are compiled, with data and the oracle's answer.
#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "pipelining/stages.hpp"
#include "support/devices.hpp"
#include "support/parts.hpp"

namespace pipelining {

namespace hr = headrace;
namespace plan = headrace::plan;
using Words = std::vector<unsigned>;
using Grid = hr::Field<unsigned, 2>;

inline constexpr int kSms = 5;

inline Grid stir(hr::Pipeline& p, Grid grid, int turns = 0) {
  return p.stage(Stir{turns}, hr::around(grid, 1, hr::Edge::wrap));
}

/// From "in" to "out": a stage, a loop of one for the parameter "steps", and a third.
inline hr::Pipeline three_stages(int turns = 0) {
  hr::Pipeline p;
  const Grid first = stir(p, p.input<unsigned, 2>("in"), turns);
  const Grid looped =
      p.iterate(p.param("steps", 3), first, [&](Grid grid) { return stir(p, grid, turns); });
  p.output("out", stir(p, looped, turns));
  return p;
}

/// Three groups with tiles of 4 x 8, all in `part`.
inline plan::Plan three_groups(const hr::Device& device, const plan::Part& part) {
  plan::Plan result{.target = internals(device)->machine().target, .parts = {part}};
  for (const char* name : {"Stir", "Stir#2", "Stir#3"})
    result.groups.push_back({{name}, {.tile = {4, 8}}, {.part = 1}});
  return result;
}

inline Words counted(const hr::Shape& shape) {
  Words words(shape.elements());
  std::iota(words.begin(), words.end(), 1);
  return words;
}

/// On arrays in the device's memory.
inline Words result_of(const hr::Program& program, const hr::Device& device, const hr::Shape& shape,
                       const hr::Arguments& arguments = {}) {
  Words words = counted(shape);
  hr::Buffer<unsigned> in(device, words.size());
  hr::Buffer<unsigned> out(device, words.size());
  in.copy_from(words);
  program.run({{"in", hr::view(in, shape)}}, {{"out", hr::view(out, shape)}}, arguments);
  out.copy_to(words);
  return words;
}

inline Words oracle_of(const hr::Pipeline& pipeline, const hr::Shape& shape,
                       const hr::Arguments& arguments = {}) {
  return result_of(hr::compile(pipeline, hr::Device::cpu(), {.checked = true}), hr::Device::cpu(),
                   shape, arguments);
}

class PartTest : public testing::TestWithParam<hr::test::DeviceKind> {
 protected:
  void SetUp() override {
    if (on_card()) {
      HEADRACE_SKIP_WITHOUT_GPU();
    }
    device_ = make_device(GetParam(), {.multiprocessors = kSms});
  }
  bool on_card() const { return GetParam() == hr::test::DeviceKind::gpu; }
  const hr::Device& device() const { return *device_; }

 private:
  std::optional<hr::Device> device_;
};

}  // namespace pipelining
