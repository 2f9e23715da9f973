#include "cell/cell.hpp"

#include <algorithm>
#include <random>

#include <fmt/core.h>

#include "io/volume.hpp"
#include "runner.hpp"

namespace cli {

namespace {

using Volume = io::Array<std::uint8_t>;

Volume generated_soup() {
  Volume cells({64, 128, 128});
  std::minstd_rand random;
  for (std::uint8_t& cell : cells.values()) cell = random() % 5 == 0 ? 1 : 0;
  return own_block_of(team(), std::move(cells));
}

Volume read_cells(io::Source& source) {
  Volume cells = io::read_volume(source, team());
  const auto values = cells.values();
  const auto bad = std::ranges::find_if(values, [](std::uint8_t cell) { return cell > 1; });
  if (bad != values.end()) {
    throw headrace::Error(fmt::format("a cell is 0 or 1, but the one at {} is {}",
                                      cells.block().describe_index(bad - values.begin()), *bad));
  }
  return cells;
}

headrace::Edge parse_edge(const std::string& name) {
  if (name == "dead") return headrace::Edge::constant;
  if (name == "wrap") return headrace::Edge::wrap;
  throw UsageError(fmt::format("'{}' is not dead or wrap", name));
}

class CellCommand : public Command {
 public:
  std::string name() const override { return "cell"; }
  std::string summary() const override { return "Play the game of Life in three dimensions"; }
  bool scales_out() const override { return true; }

  std::vector<Option> options() override {
    return settings_.with_stepping(
        {inputs_option("IN", "A .npy or TIFF volume of 0 and 1", settings_.inputs),
         steps_option(steps_),
         {"--rule", "RULE", "Least and most neighbours to survive, then to be born (default 4555)",
          [this](const std::string& text) { rule_ = cell::parse_rule(text); }},
         {"--edge", "EDGE", "What lies beyond the volume: dead (default) or wrap",
          [this](const std::string& name) { edge_ = parse_edge(name); }},
         path_option("-o,--output", "OUT", "A .npy or .tif file", settings_.output)});
  }

  int run() override {
    const auto& inputs = settings_.inputs;
    if (inputs.size() > 1) throw UsageError("cell takes one volume, or none");
    settings_.check_single_output({".npy", ".tif", ".tiff"});
    Runner runner(settings_);
    const Volume cells = inputs.empty() ? generated_soup() : io::read_file(inputs[0], read_cells);

    const io::Extents& shape = cells.block().whole;
    Volume result = Volume::of(cells.block());
    runner.advance(runner.compile(cell::pipeline(rule_, steps_, edge_)), shape,
                   {{"cells", view_of(cells)}}, {"result", view_of(result)}, steps_,
                   fmt::format("cell, born {:x}, surviving {:x}, --edge {}", rule_.if_dead,
                               rule_.if_alive, edge_ == headrace::Edge::wrap ? "wrap" : "dead"));

    if (!settings_.output.empty()) io::write_volume(settings_.output, result, team());
    runner.finish({{"shape", shape},
                   {"steps", steps_},
                   {"population_before", io::total(team(), std::ranges::count(cells.values(), 1))},
                   {"population", io::total(team(), std::ranges::count(result.values(), 1))}});
    return 0;
  }

 private:
  RunSettings settings_;
  std::int64_t steps_ = 10;
  cell::Rule rule_ = cell::parse_rule("4555");
  headrace::Edge edge_ = headrace::Edge::constant;
};

}  // namespace

Command& cell_command() {
  static CellCommand command;
  return command;
}

}  // namespace cli
