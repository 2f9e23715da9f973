// Groups of many arrays have a kernel for those that are all packed, and one for the others.
#include <fmt/core.h>

#include "passes/oracle.hpp"
#include "passes/stages.hpp"
#include "support/devices.hpp"
#include "support/pipelines.hpp"

namespace headrace::test {
namespace {

class ManyArrays : public DeviceTest {
 protected:
  ManyArrays() {
    const std::tuple inputs{p.input<unsigned, 2>("a"), p.input<unsigned, 2>("b"),
                            p.input<unsigned, 2>("c")};
    const auto [a, b, c] = p.iterate(3, inputs, [&](auto... fields) {
      return p.stage(passes_sample::Collide{}, around(fields, 1, Edge::wrap)...);
    });
    p.output("x", a);
    p.output("y", b);
    p.output("z", c);
  }

  Program compiled(const char* settings, std::optional<std::size_t> limit = {}) const {
    const Plan plan = plan_of(device(), fmt::format(R"({{"stages": ["Collide"], {}}})", settings));
    return compile(p, device(), {.plan = plan, .memory_limit = limit, .batched = true});
  }

  static constexpr const char* kDirect = R"("kind": "direct", "tile": [8, 32])";
  Pipeline p;
};
HEADRACE_ON_DEVICES(ManyArrays, DeviceKind::emulator, DeviceKind::gpu);

TEST_P(ManyArrays, ShareTheirAddressesUnderEveryKind) {
  for (const char* settings : {kDirect, R"("kind": "march", "width": 2, "depth": 5)",
                               R"("kind": "tile", "tile": [6, 30])"}) {
    const Program program = compiled(settings);
    for (const Shape& shape : {Shape{9, 130}, {9, 131}, {2, 5, 1}})
      EXPECT_TRUE(agrees(program, p, shape)) << settings;
    const Shape shape{9, 130};
    EXPECT_EQ(
        program.explain({{"a", shape}, {"b", shape}, {"c", shape}}).find("arguments.buffers[1]"),
        std::string::npos)
        << settings;
  }
  EXPECT_TRUE(agrees(compiled(kDirect, 100'000), p, {200, 130})) << "in chunks";
}

TEST_P(ManyArrays, MayStillDifferInTheirStrides) {
  constexpr std::int64_t kRows = 6;
  constexpr std::int64_t kColumns = 40;
  std::vector<unsigned> words(2 * kRows * kColumns);
  for (unsigned state = 1; unsigned& word : words) word = state = state * 1664525 + 1013904223;
  Buffer<unsigned> on_device(device(), words.size());
  on_device.copy_from(words);
  const Shape shape{2, kRows, kColumns};
  const auto last_of = [&](const Program& program, const unsigned* data, bool cropped) {
    std::vector<unsigned> results(3 * words.size());
    const View second =
        cropped ? view(data, shape, {8, 4 * (kColumns - 1), 4}) : view(data, {kRows, kColumns});
    program.run({{"a", view(data, shape)}, {"b", second}, {"c", view(data, shape)}},
                {{"x", view(results.data(), shape)},
                 {"y", view(&results[words.size()], shape)},
                 {"z", view(&results[2 * words.size()], shape)}});
    return results;
  };
  const Program oracle = compile(p, Device::cpu(), {.checked = true, .batched = true});
  for (const bool cropped : {true, false})
    EXPECT_EQ(last_of(compiled(kDirect), on_device.data(), cropped),
              last_of(oracle, words.data(), cropped));
}

}  // namespace
}  // namespace headrace::test
