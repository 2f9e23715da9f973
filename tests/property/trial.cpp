#include "property/trial.hpp"

#include <fmt/core.h>

#include "device/backend.hpp"
#include "graph/builder.hpp"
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

Trial::Trial(std::uint64_t seed, int rank, const hr::Device& device, std::optional<Kind> kind)
    : dice(seed),
      pipeline(random_pipeline(dice, rank)),
      graph(internals(pipeline).finish()),
      description(fmt::format("seed {}", seed)),
      rank_(rank) {
  if (!kind) return;
  const std::string json = to_json(random_plan(dice, graph, internals(device)->machine(), *kind));
  options.plan = hr::Plan::from_json(json);
  description += "\n" + json;
}

Data Trial::draw_data(bool dense, bool even, std::optional<int> frames) {
  const int steps = dice.among({0, 1, 4, 6, 7});
  Data data{{}, {}, {}, {{"steps", steps}}, fmt::format("{} steps", steps)};
  const hr::Shape common = random_shape(dice, rank_, even);
  hr::Shapes shapes;
  for (const auto& [name, field] : graph.inputs) {
    const hr::Shape own = name == "table" ? random_shape(dice, rank_, false) : common;
    std::vector<std::int64_t> extents(own.begin(), own.end());
    if (frames && !dice.one_in(4)) extents.insert(extents.begin(), *frames);
    shapes[name] = hr::Shape(extents);
    data.inputs.try_emplace(name, dice, *graph.fields[field].type, shapes[name], dense);
    data.description += fmt::format(", {} {}", name, hr::graph::to_string(shapes[name]));
  }
  const hr::Program oracle = compile(pipeline, hr::Device::cpu(), {.checked = true});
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

std::vector<Setting> all_settings() {
  std::vector<Setting> settings;
  for (const DeviceKind device : {DeviceKind::cpu, DeviceKind::emulator, DeviceKind::gpu}) {
    for (int rank = 1; rank <= 4; ++rank) {
      settings.push_back({device, Kind::direct, rank});
      settings.push_back({device, Kind::tile, rank});
      if (device != DeviceKind::cpu && (rank == 2 || rank == 3))
        settings.push_back({device, Kind::march, rank});
    }
  }
  return settings;
}

std::string setting_name(const testing::TestParamInfo<Setting>& info) {
  const Setting& setting = info.param;
  return fmt::format("{}_{}_{}d", hr::test::device_kind_name({setting.device, 0}),
                     setting.kind ? name_of(*setting.kind) : "default", setting.rank);
}

void PropertyTest::SetUp() {
  if (GetParam().device == DeviceKind::gpu) {
    HEADRACE_SKIP_WITHOUT_GPU();
  }
  device_ = make_device(GetParam().device, {.check_with_nvrtc = true});
}

Trial PropertyTest::draw_trial(int round, std::uint64_t salt) const {
  const Setting& setting = GetParam();
  const std::uint64_t kind = setting.kind ? static_cast<std::uint64_t>(*setting.kind) : 3;
  return {((salt * 10000 + round) * 10 + kind) * 10 + setting.rank, setting.rank, device(),
          setting.kind};
}

}  // namespace property
