#include <limits>

#include <fmt/core.h>

#include "faces/detector.hpp"
#include "faces/group.hpp"
#include "faces/stream.hpp"
#include "image_batch.hpp"
#include "io/file.hpp"
#include "video.hpp"

namespace cli {

namespace {

constexpr const char* kDefaultCascade = "/usr/share/opencv4/lbpcascades/lbpcascade_frontalface.xml";

double parse_scale(const std::string& text) {
  const double scale = parse_real(text);
  if (scale < faces::kMinScale || scale > faces::kMaxScale) {
    throw UsageError(
        fmt::format("'{}' is not from {} to {}", text, faces::kMinScale, faces::kMaxScale));
  }
  return scale;
}

/// Frames of grey or RGB pixels, which step over any alpha.
headrace::View pixels_of(const io::Array<std::uint8_t>& image) {
  const auto [frames, rows, columns, channels] = io::layout_of(image.shape());
  const headrace::Shape shape(frames, rows, columns);
  const headrace::Shape strides(rows * columns * channels, columns * channels, channels);
  if (channels < 3) return headrace::view(image.data(), shape, strides);
  return headrace::view(reinterpret_cast<const faces::Rgb*>(image.data()), shape, strides);
}

/// Opaque green or white, lined with black so that it shows on any ground.
template <class T>
void outline(io::Array<T>& image, std::int64_t frame, const faces::Rect& face) {
  constexpr T kFull = std::is_integral_v<T> ? std::numeric_limits<T>::max() : 1;
  const auto [frames, rows, columns, channels] = io::layout_of(image.shape());
  const int width = 1 + static_cast<int>(std::min(rows, columns) / 500);
  for (int y = 0; y < face.height; ++y) {
    for (int x = 0; x < face.width; ++x) {
      const int depth = std::min({x, y, face.width - 1 - x, face.height - 1 - y});
      if (depth > width) continue;
      T* pixel = image.data() + ((frame * rows + face.y + y) * columns + face.x + x) * channels;
      std::fill_n(pixel, channels, T{0});
      if (depth < width) pixel[channels < 3 ? 0 : 1] = kFull;
      if (channels % 2 == 0) pixel[channels - 1] = kFull;
    }
  }
}

Table table_of(const std::vector<faces::Rect>& found) {
  Table table;
  for (const faces::Rect& face : found) table.push_back({face.x, face.y, face.width, face.height});
  return table;
}

headrace::Step high_bytes_step(const io::VideoFormat& format) {
  return headrace::host_step(
      "narrow",
      {headrace::reads("luma"),
       headrace::writes<std::uint8_t>("high bytes", {format.rows, format.columns})},
      [](const headrace::Token& frame) {
        std::ranges::transform(frame.span<const std::uint16_t>("luma"),
                               frame.data<std::uint8_t>("high bytes"),
                               [](std::uint16_t sample) { return sample >> 8; });
      });
}

class FacesCommand : public Command {
 public:
  std::string name() const override { return "faces"; }
  std::string summary() const override {
    return "Find faces in images or video with an LBP cascade";
  }

  std::vector<Option> options() override {
    return batch_.with_shared(video_.with_options(
        {path_option("--cascade", "XML",
                     fmt::format("An LBP cascade of OpenCV's (default {})", kDefaultCascade),
                     file_),
         {"--scale", "RATIO", "Between one window size and the next (default 1.2)",
          [this](const std::string& text) { scale_ = parse_scale(text); }},
         {"--min-neighbors", "N",
          "A face needs more similar hits than this; 0 lists all (default 3)",
          [this](const std::string& text) {
            min_neighbors_ = static_cast<int>(parse_integer(text, 0, 1'000'000));
          }},
         switch_option("--equalise,--equalize", "Equalise the histogram first", equalise_)}));
  }

  int run() override {
    const bool is_video = video_.applies(batch_.settings());
    read_cascade();
    batch_.protect(file_);
    if (is_video) {
      return video_.run(batch_.settings(), [&](const Video& video) {
        return video.is_deep() ? steps_for<std::uint16_t>(video) : steps_for<std::uint8_t>(video);
      });
    }
    return batch_.analyse([this](Runner& runner, io::AnyArray samples, Report& report) {
      find_and_mark(runner, samples, report);
      return samples;
    });
  }

 private:
  void read_cascade() {
    try {
      cascade_ = io::read_file(file_, [](io::Source& source) {
        return faces::parse_cascade(source.read_rest(faces::kMaxCascadeBytes));
      });
    } catch (const headrace::Error& error) {
      if (file_ != kDefaultCascade) throw;
      throw headrace::Error(fmt::format("{}; install opencv-data or give --cascade", error.what()));
    }
  }

  void find_and_mark(Runner& runner, io::AnyArray& samples, Report& report) const {
    if (const auto* reals = std::get_if<io::Array<float>>(&samples)) {
      io::require_unit_range(*reals, "faces takes uint8, uint16 or");
    }
    const io::Array<std::uint8_t> image = io::to_eight_bits(samples);
    const io::Layout layout = io::layout_of(image.shape());
    io::picture_shape(layout.rows, layout.columns, layout.channels);  // refuses a huge frame
    const faces::Search search{static_cast<int>(layout.rows), static_cast<int>(layout.columns),
                               layout.channels >= 3, equalise_, scale_};
    faces::Detector detector(cascade_, search, runner.device(), runner.options());

    std::vector<Table> frames;
    for (const auto& hits :
         detector.hits(pixels_of(image), std::bind_front(&Runner::run, &runner))) {
      const auto found = faces::group(hits, min_neighbors_, search.rows, search.columns);
      for (const faces::Rect& face : found) {
        std::visit([&](auto& array) { outline(array, std::ssize(frames), face); }, samples);
      }
      frames.push_back(table_of(found));
    }
    report.push_back(layout.frames > 1 ? Fact{"faces", frames} : Fact{"faces", frames.front()});
  }

  template <class Sample>
  headrace::Steps steps_for(const Video& video) const {
    const io::VideoFormat& format = video.format;
    const faces::Search search{static_cast<int>(format.rows), static_cast<int>(format.columns),
                               false, equalise_, scale_};
    headrace::Steps steps =
        faces::stream_steps(video.is_deep() ? "high bytes" : "luma", cascade_, search,
                            min_neighbors_, video.runner.device(), video.runner.options());
    if (video.is_deep()) steps.insert(steps.begin(), high_bytes_step(format));

    const auto marked =
        std::make_shared<io::Array<Sample>>(io::Extents{format.rows, format.columns});
    const auto report = [this, &video, marked](const headrace::Token& frame) {
      const auto& found = *frame.data<const std::vector<faces::Rect>>("faces");
      video.print({{"image", batch_.settings().inputs[0]},
                   {"frame", frame.index()},
                   {"faces", table_of(found)}});
      if (!video.write) return;
      std::ranges::copy(frame.span<const Sample>("luma"), marked->data());
      for (const faces::Rect& face : found) outline(*marked, 0, face);
      video.write(std::as_bytes(marked->values()), frame);
    };
    steps.push_back(headrace::sink(
        "report",
        {headrace::reads("faces"), headrace::reads("luma"), headrace::reads("other planes")},
        report));
    return steps;
  }

  ImageBatch batch_;
  VideoStream video_;
  std::string file_ = kDefaultCascade;
  faces::Cascade cascade_;
  double scale_ = 1.2;
  int min_neighbors_ = 3;
  bool equalise_ = false;
};

}  // namespace

Command& faces_command() {
  static FacesCommand command;
  return command;
}

}  // namespace cli
