#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>
#include <tbb/parallel_for_each.h>

#include "faces/detector.hpp"
#include "faces/group.hpp"
#include "io/file.hpp"
#include "io/image.hpp"
#include "opencv_peer.hpp"
#include "our_plans.hpp"
#include "row.hpp"
#include "timing.hpp"

namespace bench {
namespace {

constexpr int kFaceFrames = 10;
constexpr faces::Search kSearch{.rows = 1080, .columns = 1920, .scale = 1.2};
constexpr std::size_t kFramePixels = std::size_t{kSearch.rows} * kSearch.columns;
constexpr int kMinNeighbors = 3;
constexpr int kOpenCvThreads = 16;

using FaceLists = std::vector<std::vector<faces::Rect>>;

std::vector<std::uint8_t> shifted_frames(const std::string& photograph) {
  const io::Image image = io::read_image(photograph);
  const auto& grey = std::get<io::Array<std::uint8_t>>(image.samples);
  const std::int64_t rows = grey.shape()[0];
  const std::int64_t columns = grey.shape()[1];
  std::vector<std::uint8_t> frames;
  for (int frame = 0; frame < kFaceFrames; ++frame) {
    for (int y = 0; y < kSearch.rows; ++y) {
      for (int x = 0; x < kSearch.columns; ++x) {
        frames.push_back(
            grey.data()[(y + 23 * frame) % rows * columns + (x + 97 * frame) % columns]);
      }
    }
  }
  return frames;
}

void require_same_faces(const FaceLists& got, const FaceLists& expected) {
  const auto numbers = [](const faces::Rect& r) { return std::array{r.x, r.y, r.width, r.height}; };
  for (int frame = 0; frame < kFaceFrames; ++frame) {
    if (got[frame].empty() ||
        !std::ranges::is_permutation(got[frame], expected[frame], {}, numbers, numbers)) {
      throw std::runtime_error(fmt::format("the {} faces of frame {} are not the {} expected",
                                           got[frame].size(), frame, expected[frame].size()));
    }
  }
}

Measurement measure_faces(const Settings& settings) {
  const std::string cascade_file = settings.data / "faces/lbpcascade_frontalface.xml";
  const faces::Cascade cascade = io::read_file(cascade_file, [](io::Source& source) {
    return faces::parse_cascade(source.read_rest(faces::kMaxCascadeBytes));
  });
  const auto frames = shifted_frames(settings.data / "faces/solvay_1927_grey.png");
  const hr::Device device = hr::Device::cuda();
  hr::Buffer<std::uint8_t> on_device(device, frames.size());
  on_device.copy_from(frames);

  Measurement measurement{device.model(), {}};
  std::optional<FaceLists> expected;
  const auto time = [&](const std::function<FaceLists()>& find) {
    find();
    if (!settings.ours_only) median_ms(find, kWarmUp);
    FaceLists found;
    const double ms = median_ms([&] { found = find(); }, settings.ours_only ? kBrief : kTimed);
    if (!expected) expected = found;
    require_same_faces(found, *expected);
    return ms;
  };

  if (!settings.ours_only) {
    const FindFaces opencv = opencv_detector(cascade_file, kSearch, kMinNeighbors, kOpenCvThreads);
    const double ms = time([&] {
      FaceLists found(kFaceFrames);
      for (int i = 0; i < kFaceFrames; ++i) found[i] = opencv(&frames[i * kFramePixels]);
      return found;
    });
    measurement.timings.push_back({"opencv", Role::baseline, ms});
  }
  const hr::View batch = hr::view(on_device, {kFaceFrames, kSearch.rows, kSearch.columns});
  const auto search = [&](const hr::Options& options, const hr::TuneOptions& budget) {
    std::optional<hr::Tuning> tuning;
    faces::Detector(cascade, kSearch, device, options)
        .hits(batch, [&](const hr::Program& program, const auto& inputs, const auto& outputs) {
          tuning = hr::tune(program, inputs, outputs, {}, budget);
          program.run(inputs, outputs);
        });
    return tuning.value();
  };
  const std::vector<Timing> ours =
      time_plans("gpu/faces", settings, search, [&](const hr::Options& options) {
        faces::Detector detector(cascade, kSearch, device, options);
        return time([&] {
          FaceLists found = detector.hits(batch);
          tbb::parallel_for_each(found, [](std::vector<faces::Rect>& rects) {
            rects = faces::group(std::move(rects), kMinNeighbors, kSearch.rows, kSearch.columns);
          });
          return found;
        });
      });
  measurement.timings.insert(measurement.timings.end(), ours.begin(), ours.end());
  return measurement;
}

}  // namespace

std::vector<Row> faces_rows() { return {{"gpu/faces", measure_faces}}; }

}  // namespace bench
