// Tiles that stay in registers through a loop, and trade their halos.
#include "pipelining/rig.hpp"
#include "support/spans.hpp"
#include "support/throws.hpp"

namespace pipelining {
namespace {

/// Two fields of unequal elements go round; the rows wrap, and the columns do not.
hr::Pipeline two_fields() {
  hr::Pipeline p;
  const Grid in = p.input<unsigned, 2>("in");
  const auto [words, triples] = p.iterate(
      p.param("steps", 1), std::tuple(in, p.stage(Spread{}, hr::at(in))), [&](Grid a, auto b) {
        const auto near = [](auto field) {
          return hr::around(field, 1, {hr::Edge::wrap, hr::Edge::clamp});
        };
        return std::tuple(p.stage(Stir{0}, near(a)),
                          p.stage(Knead{}, near(b), near(a), hr::at(in), hr::step()));
      });
  p.output("out", p.stage(Gather{}, hr::at(words), hr::at(triples)));
  return p;
}

class HaloExchanges : public PartTest {
 protected:
  hr::Program program(plan::Part part, const std::optional<hr::Trace>& trace = {}) const {
    part.frames = 2;
    const plan::Plan chosen{
        .target = plan::Target::gpu,
        .groups = {{{"Spread"}, {.tile = {8, 16}}, {.part = 1}},
                   {{"Stir", "Knead"},
                    {.kind = plan::Kind::tile, .steps = 2, .tile = {5, 12}, .rows = 3},
                    {.part = 1}},
                   {{"Gather"}, {.tile = {8, 16}}, {.part = 1}}},
        .parts = {part}};
    return hr::compile(pipeline, device(), {.plan = hr::test::public_plan(chosen), .trace = trace});
  }

  hr::Pipeline pipeline = two_fields();
};
HEADRACE_ON_DEVICES(HaloExchanges, hr::test::DeviceKind::emulator, hr::test::DeviceKind::gpu);

TEST_P(HaloExchanges, AgreesWithTheOracleFromRunToRun) {
  const hr::Program exchanging = program({.scheduler = plan::Scheduler::ticket});
  // A last tile that is thinner than the halo; one tile; fewer rows than the halo; several waves.
  for (const hr::Shape& shape :
       {hr::Shape(16, 25), hr::Shape(5, 7), hr::Shape(1, 30), hr::Shape(5, 11, 13),
        on_card() ? hr::Shape(61, 100) : hr::Shape(9, 1)}) {
    ASSERT_NE(exchanging.explain({{"in", shape}}).find("stay in registers"), std::string::npos);
    for (const int steps : {6, 9, 2, 1, 4, on_card() ? 301 : 0}) {
      const hr::Arguments arguments{{"steps", steps}};
      ASSERT_EQ(result_of(exchanging, device(), shape, arguments),
                oracle_of(pipeline, shape, arguments))
          << steps << " steps on " << shape.elements() << " elements";
    }
  }
}

TEST_P(HaloExchanges, IsOneTaskATileIfEachHasABlock) {
  const hr::Shape shape(on_card() ? 80 : 20, 36);
  const auto tiles_run = [&](const plan::Part& part) {
    const hr::Trace trace;
    EXPECT_EQ(result_of(program(part, trace), device(), shape, {{"steps", 6}}),
              oracle_of(pipeline, shape, {{"steps", 6}}));
    return std::ranges::count_if(hr::test::task_spans(trace), [](const hr::device::Span& span) {
      return span.name.find("Knead") != std::string::npos;
    });
  };
  const std::int64_t tiles = shape.elements() / 60;
  EXPECT_EQ(tiles_run({.scheduler = plan::Scheduler::ticket}), tiles);
  EXPECT_EQ(tiles_run({.scheduler = plan::Scheduler::ticket, .sms = 1}), 3 * tiles);
  EXPECT_EQ(tiles_run({.scheduler = plan::Scheduler::counter}), 3 * tiles);
}

TEST(HaloExchangesGpu, AgreesInTenThousandRunsAndAfterAStall) {
  HEADRACE_SKIP_WITHOUT_GPU();
  const hr::Device gpu = hr::Device::cuda();
  hr::Pipeline p;
  p.output("out", p.iterate(20, p.input<unsigned, 2>("in"), [&](Grid grid) {
    return p.stage(p.param("first", Dawdle{0}), hr::around(grid, 1, hr::Edge::wrap),
                   hr::position());
  }));
  const plan::Plan chosen{
      .target = plan::Target::gpu,
      .groups = {{{"Dawdle"},
                  {.kind = plan::Kind::tile, .steps = 2, .tile = {12, 28}, .rows = 4},
                  {.part = 1}}},
      .parts = {{.scheduler = plan::Scheduler::ticket, .timeout_ms = 200}}};
  const hr::Program program = hr::compile(p, gpu, {.plan = hr::test::public_plan(chosen)});
  const hr::Shape shape(150, 300);
  const Words expected = oracle_of(p, shape);
  EXPECT_ERROR("stalled", result_of(program, gpu, shape, {{"first", Dawdle{50000000}}}));

  hr::Buffer<unsigned> in(gpu, expected.size());
  hr::Buffer<unsigned> out(gpu, expected.size());
  in.copy_from(counted(shape));
  Words got(expected.size());
  for (int run = 0; run < 10000; ++run) {
    // The run between leaves other values in the halo exchange.
    program.run({{"in", hr::view(out, shape)}}, {{"out", hr::view(out, shape)}});
    program.run({{"in", hr::view(in, shape)}}, {{"out", hr::view(out, shape)}});
    out.copy_to(got);
    ASSERT_TRUE(got == expected) << "in run " << run;
  }
}

}  // namespace
}  // namespace pipelining
