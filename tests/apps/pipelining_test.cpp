// Each application under each execution model and scheduler, against the oracle.
#include <cmath>
#include <cstring>
#include <deque>
#include <random>

#include <gtest/gtest.h>

#include "box/box.hpp"
#include "cell/cell.hpp"
#include "data.hpp"
#include "execute/call.hpp"
#include "faces/faces.hpp"
#include "hotspot/hotspot.hpp"
#include "io/file.hpp"
#include "io/image.hpp"
#include "laplacian/laplacian.hpp"
#include "pyramid/pyramid.hpp"
#include "support/devices.hpp"
#include "support/parts.hpp"
#include "support/spans.hpp"
#include "support/throws.hpp"

namespace {

namespace hr = headrace;

class EveryModel : public hr::test::DeviceTest {
 protected:
  template <class T>
  void add_input(const std::string& name, const std::vector<T>& values, const hr::Shape& shape) {
    hr::Buffer<std::byte>& memory = memory_.emplace_back(device(), values.size() * sizeof(T));
    memory.copy_from(std::as_bytes(std::span(values)));
    inputs_.push_back({name, hr::view(reinterpret_cast<const T*>(memory.data()), shape)});
    shapes_[name] = shape;
  }
  template <class T>
  void add_random_input(const std::string& name, const hr::Shape& shape, double low, double high) {
    std::vector<T> values(shape.elements());
    for (T& value : values)
      value = static_cast<T>(std::uniform_real_distribution(low, high)(random_));
    add_input(name, values, shape);
  }

  /// Floats agree with the oracle within `tolerance`.
  template <class T>
  void expect_agreement(const hr::Pipeline& pipeline, double tolerance = 0) {
    const hr::plan::Machine& machine = internals(device())->machine();
    const hr::graph::Graph graph = internals(pipeline).finish();
    const std::vector<T> expected = outputs_of<T>(pipeline, {.checked = true});
    const hr::plan::Plan groups =
        internals(hr::compile(pipeline, device(), {.exact = true}).plan(shapes_));
    for (const hr::plan::Part& part : hr::test::every_part(device())) {
      for (const int grain : {0, 1, 3}) {
        hr::plan::Plan chosen = pipelined(graph, groups, machine, part);
        chosen.parts.at(0).frames = grain == 1 ? 1 : 2;
        for (hr::plan::GroupPlan& group : chosen.groups) {
          const auto last =
              std::ranges::find(graph.stages, group.stages.back(), &hr::graph::Stage::name);
          const int rank =
              last->op == hr::graph::Op::map ? std::max(graph.fields[last->domain].rank, 1) : 1;
          group.membership.grain.assign(grain > 0 ? rank : 0, grain);
        }
        SCOPED_TRACE(to_json(chosen));
        const hr::Trace trace;
        expect_near(
            outputs_of<T>(pipeline,
                          {.plan = hr::test::public_plan(chosen), .exact = true, .trace = trace}),
            expected, tolerance);
        const auto tasks = hr::test::task_spans(trace);
        ASSERT_FALSE(tasks.empty());
        ASSERT_TRUE(hr::test::none_ran_twice(tasks));
      }
    }
  }

  hr::Plan completing_plan(const hr::Pipeline& pipeline) const {
    const hr::graph::Graph graph = internals(pipeline).finish();
    hr::execute::Call call(graph);
    call.bind_shapes(shapes_, {});
    return hr::test::public_plan(
        run_to_completion(graph, call.sizes, internals(device())->machine()));
  }
  template <class T>
  void expect_to_run_to_completion(const hr::Pipeline& pipeline, double tolerance = 0) {
    const hr::Plan plan = completing_plan(pipeline);
    EXPECT_EQ(internals(plan).groups.size(), 1U);
    expect_near(outputs_of<T>(pipeline, {.plan = plan}), outputs_of<T>(pipeline, {.checked = true}),
                tolerance);
  }

  /// All of them, end to end.
  template <class T>
  std::vector<T> outputs_of(const hr::Pipeline& pipeline, const hr::Options& options) {
    const hr::Program program = hr::compile(pipeline, device(), options);
    const hr::Shapes shapes = program.output_shapes(shapes_);
    std::vector<T> values;
    for (const auto& [name, shape] : shapes) values.resize(values.size() + shape.elements());
    std::memset(values.data(), hr::test::kPoison, values.size() * sizeof(T));
    hr::Buffer<T> memory(device(), values.size());
    memory.copy_from(values);
    hr::Bindings outputs;
    T* next = memory.data();
    for (const auto& [name, shape] : shapes)
      outputs.push_back({name, hr::view(std::exchange(next, next + shape.elements()), shape)});
    program.run(inputs_, outputs);
    memory.copy_to(values);
    return values;
  }

 private:
  template <class T>
  static void expect_near(const std::vector<T>& got, const std::vector<T>& expected,
                          double tolerance) {
    const auto near = [&](const T& a, const T& b) {
      if constexpr (std::is_floating_point_v<T>) {
        return std::abs(a - b) <= tolerance;
      } else {
        return std::memcmp(&a, &b, sizeof(T)) == 0;
      }
    };
    EXPECT_EQ(std::ranges::mismatch(got, expected, near).in1 - got.begin(), std::ssize(got));
  }

  std::mt19937 random_{1};
  std::deque<hr::Buffer<std::byte>> memory_;
  hr::Bindings inputs_;
  hr::Shapes shapes_;
};
HEADRACE_ON_DEVICES(EveryModel, hr::test::DeviceKind::gpu);

TEST_P(EveryModel, Hotspot) {
  add_random_input<float>("temp", {3, 150, 300}, 320, 340);
  add_random_input<float>("power", {150, 300}, 0, 1);
  const hr::Pipeline pipeline = hotspot::pipeline({0.5F, 0.1F, 0.1F, 0.01F, 80}, 29);
  expect_agreement<float>(pipeline, 1e-3);
  expect_to_run_to_completion<float>(pipeline, 1e-3);
}

TEST_P(EveryModel, Cell) {
  add_random_input<std::uint8_t>("cells", {3, 12, 40, 160}, 0, 1.3);
  const hr::Pipeline pipeline = cell::pipeline(cell::parse_rule("5,9,6,8"), 5, hr::Edge::wrap);
  expect_agreement<std::uint8_t>(pipeline);
  expect_to_run_to_completion<std::uint8_t>(pipeline);
}

TEST_P(EveryModel, Box) {
  add_random_input<float>("image", {3, 130, 520}, 0, 1);
  expect_agreement<float>(box::pipeline<float>({4, 16}), 1e-5);
  expect_to_run_to_completion<float>(box::pipeline<float>({4, 16}), 1e-5);
}

TEST_P(EveryModel, Pyramid) {
  add_random_input<std::uint8_t>("image", {3, 270, 531}, 0, 200);
  const hr::Pipeline pipeline = pyramid::pipeline<std::uint8_t>(pyramid::Input::grey, 6);
  expect_agreement<std::uint8_t>(pipeline);
  EXPECT_ERROR("'histogram' needs a whole input", completing_plan(pipeline));
}

TEST_P(EveryModel, Laplacian) {
  add_random_input<float>(laplacian::input_name(0), {3, 100, 171}, 0.1, 1);
  expect_agreement<float>(laplacian::pipeline<float>(1, {.levels = 4}), 1e-4);
}

TEST_P(EveryModel, LaplacianToCompletion) {
  add_random_input<float>(laplacian::input_name(0), {3, 100, 171}, 0.1, 1);
  // Each level multiplies what a thread computes again.
  expect_to_run_to_completion<float>(laplacian::pipeline<float>(1, {.intensities = 2, .levels = 2}),
                                     1e-4);
}

TEST_P(EveryModel, Faces) {
  SKIP_WITHOUT_DATA("faces");
  const faces::Cascade cascade = faces::parse_cascade(
      io::Source(data_path("faces/lbpcascade_frontalface.xml")).read_rest(faces::kMaxCascadeBytes));
  const io::Image image = io::read_image(data_path("faces/astronaut_grey.png"));
  const auto& grey = std::get<io::Array<std::uint8_t>>(image.samples);
  const faces::Search search{.rows = 256, .columns = 512, .scale = 1.4};
  add_input("image", std::vector(grey.values().begin(), grey.values().end()),
            {2, search.rows, search.columns});
  add_input("gates", cascade.gates, {cascade.gates.size()});
  add_input("weaks", cascade.weaks, {cascade.weaks.size()});
  add_input("subsets", cascade.subsets, {cascade.subsets.size()});
  const hr::Pipeline pipeline = faces::pipeline(cascade, search, 64);
  const auto hits = outputs_of<faces::Rect>(pipeline, {.checked = true});
  ASSERT_LT(std::ranges::count(hits, 0, &faces::Rect::width), std::ssize(hits));
  expect_agreement<faces::Rect>(pipeline);
}

}  // namespace
