#include "passes/oracle.hpp"
#include "property/stages.hpp"
#include "support/devices.hpp"

namespace headrace::test {
namespace {

class ColumnScans : public DeviceTest {};
HEADRACE_ON_DEVICES(ColumnScans, DeviceKind::emulator, DeviceKind::gpu);

TEST_P(ColumnScans, KeepTheOrderOfTheirElements) {
  Pipeline p;
  const auto maps =
      p.stage(property::Mix<2, unsigned>{3}, around(p.input<unsigned, 2>("x"), 0, Edge::clamp));
  p.output("y", p.scan(property::Compose{7}, maps, axes<0>));
  const Program program = compile(p, device(), {.batched = true});
  for (const Shape& shape : {Shape{96, 40}, {97, 40}, {128, 32}, {300, 70}, {2, 257, 5}, {1500, 3}})
    EXPECT_TRUE(agrees(program, p, shape));
}

}  // namespace
}  // namespace headrace::test
