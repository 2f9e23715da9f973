#include "pyramid/pyramid.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <typeindex>

#include "image_batch.hpp"

namespace cli {

namespace {

class PyramidCommand : public Command {
 public:
  std::string name() const override { return "pyramid"; }
  std::string summary() const override {
    return "Make images grey, equalise them, and halve them repeatedly";
  }

  std::vector<Option> options() override {
    return batch_.with_shared({integer_option("--levels", "The most levels, with the full-size one",
                                              1, pyramid::kMaxLevels, levels_)},
                              "A directory for the levels");
  }

  int run() override {
    std::vector<std::string> suffixes(levels_);
    for (int i = 0; i < levels_; ++i) suffixes[i] = "-" + pyramid::level_name(i);
    Programs programs;
    return batch_.run_series(suffixes, [&](Runner& runner, const io::AnyArray& samples) {
      return std::visit([&](const auto& image) { return build(runner, programs, image); }, samples);
    });
  }

 private:
  using Programs = std::map<std::tuple<std::type_index, pyramid::Input, int>, headrace::Program>;
  using Levels = std::vector<io::AnyArray>;

  Levels build(Runner& runner, Programs& programs, const io::Array<float>& image) const {
    io::require_unit_range(image, "pyramid takes uint8, uint16 or");
    return build(runner, programs, io::to_sixteen_bits(image));
  }

  template <class T>
  Levels build(Runner& runner, Programs& programs, const io::Array<T>& image) const {
    const auto [frames, rows, columns, channels] = io::layout_of(image.shape());
    const auto input = channels < 3 ? pyramid::Input::grey : pyramid::Input::rgb;
    const int count = std::min(levels_, pyramid::most_levels(rows, columns));
    const Programs::key_type key(typeid(T), input, count);
    if (!programs.contains(key)) {
      programs.emplace(key, runner.compile(pyramid::pipeline<T>(input, count)));
    }

    Levels levels;
    headrace::Bindings outputs;
    for (int i = 0; i < count; ++i) {
      io::Array<T> level(io::image_shape({frames, rows >> i, columns >> i, 1}));
      outputs.push_back({pyramid::level_name(i),
                         headrace::view(level.data(), {frames, rows >> i, columns >> i})});
      levels.emplace_back(std::move(level));
    }

    // The strides step over alpha.
    const std::size_t pixel = channels * sizeof(T);
    const headrace::Shape shape(frames, rows, columns);
    const headrace::Shape strides(rows * columns * pixel, columns * pixel, pixel);
    const auto* colours = reinterpret_cast<const std::array<T, 3>*>(image.data());
    const headrace::View pixels = input == pyramid::Input::grey
                                      ? headrace::view(image.data(), shape, strides)
                                      : headrace::view(colours, shape, strides);
    runner.run(programs.at(key), {{"image", pixels}}, outputs);
    return levels;
  }

  ImageBatch batch_;
  int levels_ = 7;
};

}  // namespace

Command& pyramid_command() {
  static PyramidCommand command;
  return command;
}

}  // namespace cli
