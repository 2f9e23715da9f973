#include "box/box.hpp"

#include <map>
#include <sstream>
#include <typeindex>

#include <fmt/core.h>

#include "image_batch.hpp"

namespace cli {

namespace {

std::vector<int> parse_sizes(const std::string& text) {
  std::vector<int> sizes;
  std::istringstream list(text + ',');
  for (std::string size; std::getline(list, size, ',');) {
    sizes.push_back(static_cast<int>(parse_integer(size, 1, box::kMaxSize)));
  }
  if (sizes.size() > box::kMaxBoxes) {
    throw UsageError(
        fmt::format("{} sizes are over the limit of {}", sizes.size(), box::kMaxBoxes));
  }
  return sizes;
}

using Programs = std::map<std::type_index, headrace::Program>;

template <class T>
io::AnyArray blur(Runner& runner, Programs& programs, const std::vector<int>& sizes,
                  const io::Array<T>& image) {
  if (!programs.contains(typeid(T))) {
    programs.emplace(typeid(T), runner.compile(box::pipeline<T>(sizes)));
  }
  io::Array<T> result(image.shape());
  const auto run_batch = [&](std::int64_t first, const auto&... geometry) {
    runner.run(programs.at(typeid(T)),
               {{"image", headrace::view(image.data() + first, geometry...)}},
               {{"result", headrace::view(result.data() + first, geometry...)}});
  };

  // The batch axis holds the frames of a grey image, or the channels of each colour frame.
  const auto [frames, rows, columns, channels] = io::layout_of(image.shape());
  if (channels == 1) {
    run_batch(0, headrace::Shape(frames, rows, columns));
    return result;
  }
  const std::size_t pixel = channels * sizeof(T);
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    run_batch(frame * rows * columns * channels, headrace::Shape(channels, rows, columns),
              headrace::Shape(sizeof(T), columns * pixel, pixel));
  }
  return result;
}

class BoxCommand : public Command {
 public:
  std::string name() const override { return "box"; }
  std::string summary() const override { return "Blur images with a chain of box filters"; }

  std::vector<Option> options() override {
    return batch_.with_shared({{"--sizes", "LIST", "The boxes' sides, in turn (default 4,16)",
                                [this](const std::string& text) { sizes_ = parse_sizes(text); }}});
  }

  int run() override {
    Programs programs;
    return batch_.run([&](Runner& runner, const io::AnyArray& samples) {
      return std::visit([&](const auto& image) { return blur(runner, programs, sizes_, image); },
                        samples);
    });
  }

 private:
  ImageBatch batch_;
  std::vector<int> sizes_{4, 16};
};

}  // namespace

Command& box_command() {
  static BoxCommand command;
  return command;
}

}  // namespace cli
