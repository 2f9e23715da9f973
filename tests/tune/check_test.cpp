// How trials copy arrays, shorten loops and judge outputs.
#include <limits>

#include "execute/heat.hpp"
#include "tune/device_trials.hpp"
#include "tune/stages.hpp"

namespace headrace::test {
namespace {

template <class T>
tuning::Difference difference(const std::vector<T>& expected, const std::vector<T>& got) {
  return tuning::difference_of(&detail::type_of<T>(), std::as_bytes(std::span(expected)),
                               std::as_bytes(std::span(got)));
}

TEST(Difference, TellsRoundingFromErrors) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(difference<float>({0.0F, kNan}, {-0.0F, -kNan}).count, 0);
  EXPECT_TRUE(difference<float>({300, 1}, {300.0001F, 1.00001F}).is_plain_rounding());
  EXPECT_FALSE(difference<float>({300, 1}, {300, 1.001F}).is_plain_rounding());
  EXPECT_FALSE(difference<float>({1}, {kNan}).is_plain_rounding());
  EXPECT_FALSE(difference<double>({1}, {1 + 1e-9}).is_plain_rounding());
  EXPECT_FALSE(difference<std::int64_t>({1LL << 60}, {(1LL << 60) + 1}).is_plain_rounding());

  std::vector<std::uint8_t> bytes(10000, 9);
  const auto off_by = [&](int count, int amount) {
    std::vector<std::uint8_t> other = bytes;
    std::fill_n(other.rbegin(), count, 9 + amount);
    return difference(bytes, other);
  };
  EXPECT_FALSE(off_by(1, 1).is_plain_rounding());
  EXPECT_FALSE(off_by(1, 1).is_like(off_by(0, 0)));
  EXPECT_TRUE(off_by(20, 1).is_like(off_by(10, 1)));
  EXPECT_FALSE(off_by(5000, 1).is_like(off_by(10, 1)));
  EXPECT_FALSE(off_by(1, 50).is_like(off_by(10, 1)));

  const auto opaque = difference<std::pair<int, int>>({{1, 2}}, {{1, 3}});
  EXPECT_FALSE(opaque.is_plain_rounding() || opaque.is_like(opaque));
}

TEST(TrialBuffers, KeepStridesAndInterleavingOnTheDevice) {
  const Floats values{0, 1, 2, 3, 4, 5, 6, 7};
  const Bindings given{{"odd", view(&values[7], {4}, {-8})}, {"even", view(&values[0], {4}, {8})}};
  Pipeline p;
  for (const char* name : {"even", "odd"}) p.output(name, p.input<float, 1>(name));
  Floats out(8);
  const Program program = compile(p, Device::cpu());
  const graph::Graph& graph = internals(program).graph();
  execute::Call call(graph);
  call.bind(given, {{"even", view(&out[0], {4})}, {"odd", view(&out[4], {4})}}, {});

  for (const Device& device : {Device::cpu(), emulated_gpu()}) {
    const tuning::TrialBuffers copies(*internals(device), graph.inputs, given, call.inputs);
    const auto queue = internals(device)->make_queue();
    copies.copy_in(*queue);
    Floats memory(copies.bytes() / sizeof(float));
    copies.download(*queue, reinterpret_cast<std::byte*>(memory.data()));
    Floats held;
    for (const auto& block : copies.blocks())
      held.insert(held.end(), &memory[block.offset / 4],
                  memory.data() + (block.offset + block.bytes) / 4);
    const bool staged = device.name() != "cpu";
    EXPECT_EQ(held, staged ? Floats({0, 2, 4, 6, 7, 5, 3, 1}) : values);
    EXPECT_EQ(internals(copies.bindings()[1].view).strides, Shape(staged ? 4 : -8));
  }
}

struct TrialsOf {
  TrialsOf(const Pipeline& pipeline, const Bindings& inputs, const Bindings& outputs,
           const plan::Plan& reference)
      : program(compile(pipeline, emulated_gpu())), call(internals(program).graph()) {
    call.bind(inputs, outputs, {});
    trials.emplace(internals(program), call, inputs, outputs, Arguments{}, reference, 0);
  }

  Program program;
  execute::Call call;
  std::optional<tuning::DeviceTrials> trials;
};

plan::Plan plan_for(const std::string& stage, plan::Kind kind) {
  return {plan::Target::gpu, {{{stage}, {.kind = kind, .tile = {4, 32}}}}};
}

TEST(DeviceTrials, FindAPlanWrongOnceExactKernelsDisagree) {
  using Kind = tuning::Verdict::Kind;
  Pipeline p;
  p.output("result",
           p.stage(tune_sample::Fickle{}, around(p.input<float, 2>("temp"), 1, Edge::clamp)));
  Plate plate;
  const plan::Plan direct = plan_for("Fickle", plan::Kind::direct);
  const plan::Plan tile = plan_for("Fickle", plan::Kind::tile);
  TrialsOf of(p, {plate.inputs()[0]}, plate.outputs(), direct);

  EXPECT_EQ(of.trials->check(direct, tuning::Length::brief).kind, Kind::agrees);
  EXPECT_EQ(of.trials->check(tile, tuning::Length::brief).kind, Kind::needs_exact);
  of.trials->compile_exact(tile);
  const tuning::Verdict verdict = of.trials->check(tile, tuning::Length::brief);
  EXPECT_EQ(verdict.kind, Kind::wrong);
  EXPECT_NE(verdict.why.find("output 'result' differs"), std::string::npos) << verdict.why;
}

TEST(DeviceTrials, CutALongLoopWithItsRecord) {
  constexpr int kSteps = 100000;
  Pipeline p;
  const auto power = p.input<float, 2>("power");
  const auto points = p.input<std::array<int, 2>, 1>("points");
  Field<float, 2> traces;
  p.output("result", p.iterate(kSteps, p.input<float, 2>("temp"), [&](auto t) {
    t = diffuse(p, t, power);
    traces = p.record(t, points);
    return t;
  }));
  p.output("traces", traces);
  Plate plate;
  const std::array<std::array<int, 2>, 1> point{{{3, 4}}};
  Floats heard(kSteps);
  Bindings inputs = plate.inputs();
  inputs.push_back({"points", view(point, {1})});
  const plan::Plan direct = plan_for("Diffuse", plan::Kind::direct);
  TrialsOf of(p, inputs, {plate.outputs()[0], {"traces", view(heard, {kSteps, 1})}}, direct);

  EXPECT_EQ(of.trials->sizes().steps, std::vector<std::int64_t>{12});
  EXPECT_EQ(of.trials->check(direct, tuning::Length::brief).kind, tuning::Verdict::Kind::agrees);
}

}  // namespace
}  // namespace headrace::test
