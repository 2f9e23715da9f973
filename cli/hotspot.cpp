#include "hotspot/hotspot.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "hotspot/chip.hpp"
#include "io/grid.hpp"
#include "runner.hpp"

namespace cli {

namespace {

struct ChipState {
  io::Array<float> temp;
  io::Array<float> power;
};

/// An even temperature, and sixteen cores that draw different power.
ChipState generated_chip() {
  constexpr int kSide = 512;
  constexpr int kPitch = kSide / 4;
  ChipState state{io::Array<float>({kSide, kSide}), io::Array<float>({kSide, kSide})};
  std::ranges::fill(state.temp.values(), 325.0F);
  const auto in_core = [](int i) { return i % kPitch >= 24 && i % kPitch < kPitch - 24; };
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      const int load = in_core(y) && in_core(x) ? 1 + (y / kPitch * 4 + x / kPitch) * 7 % 16 : 0;
      state.power.data()[y * kSide + x] = 0.02F * static_cast<float>(load);
    }
  }
  return {own_block_of(team(), std::move(state.temp)),
          own_block_of(team(), std::move(state.power))};
}

ChipState read_chip(const std::string& temp, const std::string& power) {
  ChipState state{io::read_grid(temp, team()), io::read_grid(power, team())};
  if (state.temp.block().whole != state.power.block().whole) {
    throw headrace::Error(fmt::format("{} is {}, but {} is {}", temp,
                                      io::describe(state.temp.block().whole), power,
                                      io::describe(state.power.block().whole)));
  }
  return state;
}

class HotspotCommand : public Command {
 public:
  std::string name() const override { return "hotspot"; }
  std::string summary() const override { return "Simulate a chip's temperature, as in Rodinia"; }
  bool scales_out() const override { return true; }

  std::vector<Option> options() override {
    return settings_.with_stepping(
        {inputs_option("TEMP_AND_POWER", "Two grids, as text, .npy or TIFF", settings_.inputs),
         steps_option(steps_),
         {"--chip-size", "METRES", fmt::format("The chip's side (default {:g})", chip_.side),
          [this](const std::string& text) { chip_.side = parse_positive(text); }},
         {"--time-step", "SECONDS", fmt::format("One step (default {:g})", chip_.time_step),
          [this](const std::string& text) { chip_.time_step = parse_positive(text); }},
         {"--ambient", "T", fmt::format("The air's temperature (default {:g})", chip_.ambient),
          [this](const std::string& text) { chip_.ambient = parse_real(text); }},
         path_option("-o,--output", "OUT", "A .npy, .tif or .txt file, or .png for a heat map",
                     settings_.output)});
  }

  int run() override {
    const auto& inputs = settings_.inputs;
    if (!inputs.empty() && inputs.size() != 2) {
      throw UsageError("hotspot takes two files, temperature and power, or none");
    }
    settings_.check_single_output({".npy", ".tif", ".tiff", ".txt", ".png"});
    Runner runner(settings_);
    const ChipState state = inputs.empty() ? generated_chip() : read_chip(inputs[0], inputs[1]);

    const io::Extents& shape = state.temp.block().whole;
    const hotspot::Conduct model = io::naming("--time-step and --chip-size", [&] {
      return hotspot::discretise(chip_, shape[0], shape[1]);
    });
    auto result = io::Array<float>::of(state.temp.block());
    runner.advance(runner.compile(hotspot::pipeline(model, steps_)), shape,
                   {{"temp", view_of(state.temp)}, {"power", view_of(state.power)}},
                   {"result", view_of(result)}, steps_,
                   fmt::format("hotspot --chip-size {} --time-step {} --ambient {}", chip_.side,
                               chip_.time_step, chip_.ambient));
    io::naming("the temperatures overflowed float32", [&] { io::require_finite(result); });

    if (!settings_.output.empty()) io::write_grid(settings_.output, result, team());
    Report report{{"shape", shape}, {"steps", steps_}};
    add_summary(report, result, team());
    runner.finish(report);
    return 0;
  }

 private:
  RunSettings settings_;
  std::int64_t steps_ = 100;
  hotspot::Chip chip_;
};

}  // namespace

Command& hotspot_command() {
  static HotspotCommand command;
  return command;
}

}  // namespace cli
