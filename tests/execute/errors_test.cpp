// A refused run names its cause and writes nothing.
#include "execute/heat.hpp"

namespace sample {
inline float host_only(float value) { return value; }
}  // namespace sample

#include "execute/stages/broken.hpp"
#include "execute/stages/two_faced.hpp"

namespace headrace::test {
namespace {

class Refusals : public HeatTest {
 protected:
  void TearDown() override { EXPECT_EQ(plate.result, Plate().result); }

  void refuses(const std::string& why, const Bindings& inputs, const Bindings& outputs,
               const Arguments& arguments = {}) const {
    EXPECT_ERROR(why, heat().run(inputs, outputs, arguments));
  }
  void refuses_temp(const std::string& why, const View& given) {
    refuses(why, {{"temp", given}, power}, {result});
  }

  template <class Functor>
  void expect_compile_error(const Functor& functor, const std::string& part) {
    Pipeline p;
    p.output("result", p.stage(functor, at(p.input<float, 2>("temp"))));
    const Program program = compile(p, device());
    for (int call = 0; call < 2; ++call) {
      EXPECT_TRUE(throws<CompileError>(part, [&] { program.run({temp}, {result}); }));
    }
  }

  Binding temp = plate.inputs()[0];
  Binding power = plate.inputs()[1];
  Binding result = plate.outputs()[0];
};
HEADRACE_ON_EVERY_DEVICE(Refusals);

TEST_P(Refusals, OfNames) {
  refuses("input 'power' is missing", {temp}, {result});
  refuses("output 'result' is missing", {temp, power}, {});
  refuses("input 'temp' is given twice", {temp, power, temp}, {result});
  refuses("no input 'tmp'; it has 'temp', 'power'", {{"tmp", temp.view}, power}, {result});
  refuses("no output 'temp'", {temp, power}, {result, temp});
  refuses("no parameter 'step'", {temp, power}, {result}, {{"step", 1}});
}

TEST_P(Refusals, OfTypesAndValues) {
  const std::vector<int> integers(plate.temp.size());
  refuses_temp("input 'temp' has elements of type int, not float", view(integers, plate.shape()));
  refuses("output 'result' is a view of const elements", {temp, power},
          {{"result", view(std::as_const(plate.result), plate.shape())}});
  const auto refuses_argument = [&](const std::string& why, const Argument& argument) {
    refuses(why, {temp, power}, {result}, {argument});
  };
  refuses_argument("parameter 'model' has type float, not sample::Diffuse", {"model", 0.1F});
  refuses_argument("parameter 'steps' has type double, not int", {"steps", 2.0});
  refuses_argument("parameter 'steps' is 4294967297, outside", {"steps", 4294967297});
  refuses_argument("input 'temp': the step count is -1", {"steps", -1});
}

TEST_P(Refusals, OfShapes) {
  const float* data = plate.temp.data();
  refuses_temp("input 'temp' has shape (407), but needs 2 axes", view(data, {407}));
  refuses_temp("input 'temp' of shape (37, 11) and input 'power' of shape (11, 37)",
               view(data, {37, 11}));
  refuses_temp("input 'temp' has shape (-1, 3)", view(data, {-1, 3}, {12, 4}));
  refuses_temp("output 'result' has shape (11, 37), but the pipeline gives (1, 11, 37)",
               view(data, {1, 11, 37}));
  refuses("input 'power' has 3 frames, but input 'temp' has 2",
          {{"temp", view(data, {2, 1, 1})}, {"power", view(data, {3, 1, 1})}}, {result});
  EXPECT_ERROR("has 6 elements, but the container has 407", view(plate.temp, {2, 3}));
  EXPECT_ERROR("has more than", view(data, {1 << 30, 1 << 30, 1 << 30}));
}

TEST_P(Refusals, OfAddresses) {
  const float* data = plate.temp.data();
  refuses_temp("'temp' is a null pointer", view(static_cast<float*>(nullptr), plate.shape()));
  refuses_temp("'temp' is not aligned", view(data, plate.shape(), {146, 4}));
  refuses_temp("'temp' has 2 extents but 1 strides", view(data, plate.shape(), {4}));
  refuses_temp("which exceed any memory", view(data, plate.shape(), {std::int64_t{1} << 62, 4}));
}

TEST_P(Refusals, OfOverlaps) {
  float* data = plate.result.data();
  const View square = view(data, {4, 4});
  const Bindings inputs{{"temp", view(plate.temp.data(), {4, 4})}, {"power", square}};
  for (const View& output :
       {view(data + 15, {4, 4}), view(data, {4, 4}, {4, 16}), view(data + 12, {4, 4}, {-16, 4})}) {
    refuses("output 'result' overlaps input 'power'", inputs, {{"result", output}});
  }
  for (const Shape& strides : {Shape(0, 4), Shape(12, 4)}) {
    refuses("output 'result' has strides that overlap", inputs,
            {{"result", view(data + 100, {4, 4}, strides)}});
  }
  Pipeline p;
  const auto x = p.input<float, 2>("temp");
  p.output("a", x);
  p.output("b", x);
  EXPECT_ERROR("output 'b' overlaps output 'a'",
               compile(p, device()).run({inputs[0]}, {{"a", square}, {"b", square}}));
}

TEST_P(Refusals, OfALimitThatNoChunkFits) {
  Options options = planned();
  options.memory_limit = 100;
  const Program program = compile(heat_pipeline(), device(), options);
  for (const char* part : {"the run needs at least", "the memory limit is 100 bytes"}) {
    EXPECT_TRUE(throws<OutOfMemory>(part, [&] { program.run({temp, power}, {result}); }));
  }
}

TEST_P(Refusals, OfAStageThatDoesNotCompileShowItsFileAndLineOnEveryCall) {
  expect_compile_error(sample::Broken{},
                       (GetParam() == DeviceKind::gpu ? "broken.hpp(" : "broken.hpp:") +
                           std::to_string(sample::Broken::kLineOfTheCall));
}

TEST_P(Refusals, OfANeighbourUnderAt) {
  expect_compile_error(sample::LooksRight{}, "a read by at() has no neighbours");
}

TEST_P(Refusals, OfATypeThatDiffersFromTheHosts) {
  expect_compile_error(sample::TwoFaced{}, "than in the host program");
}

}  // namespace
}  // namespace headrace::test
