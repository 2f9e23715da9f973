#include "property/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "device/backend.hpp"
#include "graph/builder.hpp"
#include "passes/passes.hpp"
#include "property/random_pipeline.hpp"
#include "property/random_plan.hpp"

namespace property {

namespace hr = headrace;
using hr::plan::Kind;
using hr::test::DeviceKind;

hr::Bindings bindings(Arrays& arrays) {
  hr::Bindings result;
  for (auto& [name, array] : arrays) result.push_back({name, array.view()});
  return result;
}

Trial::Trial(std::uint64_t seed, const Setting& setting, const hr::Device& device)
    : dice(seed),
      pipeline(random_pipeline(dice, setting.rank, setting.vocabulary(),
                               setting.features.contains(Feature::finer))),
      graph(hr::passes::optimise(internals(pipeline).finish())),
      description(fmt::format("seed {}", seed)),
      rank_(setting.rank) {
  if (!setting.kind) {
    for (int scope = -1; scope < std::ssize(graph.loops); ++scope)
      groups += graph.body_of(scope).size();
    return;
  }
  const hr::plan::Machine& machine = internals(device)->machine();
  const hr::plan::Plan plan = random_plan(
      dice, graph, machine, setting.kind == Kind::collective ? Kind::direct : *setting.kind);
  const hr::plan::Schedule schedule = make_schedule(graph, plan, machine);
  features = features_of(graph, schedule, *setting.kind);
  groups = schedule.groups.size();
  options.plan = hr::Plan(std::make_shared<hr::plan::Plan>(plan));
}

Data Trial::draw_data(int steps, bool dense, bool even, std::optional<int> frames) {
  Data data{{}, {}, {}, {{"steps", steps}}, fmt::format("{} steps", steps)};
  const hr::Shape common = random_shape(dice, rank_, even);
  hr::Shapes shapes;
  for (const auto& [name, field] : graph.inputs) {
    const hr::Shape own = name == "points"  ? hr::Shape{5}
                          : name == "curve" ? hr::Shape{dice.between(1, 10)}
                          : name == "table" ? random_shape(dice, rank_, false)
                                            : common;
    std::vector<std::int64_t> extents(own.begin(), own.end());
    if (frames && !dice.one_in(4)) extents.insert(extents.begin(), *frames);
    shapes[name] = hr::Shape(extents);
    data.inputs.try_emplace(name, dice, *graph.fields[field].type, shapes[name],
                            dense || name == "points");
    data.description += fmt::format(", {} {}", name, hr::graph::to_string(shapes[name]));
  }
  data.inputs.at("points").turn_into_points(dice, common);
  const hr::Program oracle =
      compile(pipeline, hr::Device::cpu(), {.checked = true, .batched = true});
  const hr::Shapes output_shapes = oracle.output_shapes(shapes, data.arguments);
  for (const auto& [name, field] : graph.outputs) {
    data.outputs.try_emplace(name, dice, *graph.fields[field].type, output_shapes.at(name), dense);
    data.expected.emplace(name, data.outputs.at(name).twin());
  }
  oracle.run(bindings(data.inputs), bindings(data.expected), data.arguments);
  return data;
}

testing::AssertionResult matches_oracle(Data& data) {
  for (auto& [name, output] : data.outputs) {
    const std::vector<std::byte>& expected = data.expected.at(name).bytes();
    const auto differs = std::ranges::mismatch(expected, output.bytes()).in1;
    if (differs == expected.end()) continue;
    return testing::AssertionFailure() << "output '" << name << "' differs from byte "
                                       << differs - expected.begin() << "; " << data.description;
  }
  return testing::AssertionSuccess();
}

void PropertyTest::SetUp() {
  if (GetParam().device == DeviceKind::gpu) {
    HEADRACE_SKIP_WITHOUT_GPU();
  }
  // NVRTC takes several times as long as the emulator, so by default it sees each kind once.
  const Features& features = GetParam().features;
  const bool sampled =
      GetParam().rank == 1 || features.contains(Feature::histogram) ||
      (GetParam().rank == 3 && (GetParam().kind == Kind::march || GetParam().kind == Kind::planes));
  device_ = make_device(GetParam().device,
                        {.check_with_nvrtc = rounds() > 1 || (sampled && !hr::test::kSanitized),
                         .multiprocessors = multiprocessors});
}

Trial draw_trial(const Setting& setting, const hr::Device& device, int round) {
  constexpr int kAttempts = 20000;
  // Compiling is most of the cost, and a group is a kernel.
  const std::size_t most_groups = round == 0 ? setting.most_groups : 16;
  std::uint64_t seed = round;
  for (const char letter : setting.name()) seed = seed * 131 + letter;
  Dice seeds(seed);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Trial trial(seeds.engine()(), setting, device);
    if (trial.groups > most_groups || !std::ranges::includes(trial.features, setting.features))
      continue;
    if (trial.options.plan) trial.description += "\n" + trial.options.plan->to_json();
    return trial;
  }
  throw std::runtime_error("no draw has the features of " + setting.name());
}

}  // namespace property
