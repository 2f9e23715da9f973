#include <array>
#include <fstream>
#include <random>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "data.hpp"
#include "faces/detector.hpp"
#include "faces/group.hpp"
#include "io/file.hpp"
#include "io/image.hpp"
#include "support/devices.hpp"

namespace {

namespace hr = headrace;
using RectList = std::vector<std::array<int, 4>>;

RectList grouped(const std::vector<faces::Rect>& hits, int min_neighbors, int rows, int columns) {
  RectList list;
  for (const auto& [x, y, width, height] : faces::group(hits, min_neighbors, rows, columns)) {
    list.push_back({x, y, width, height});
  }
  return list;
}

/// A window of 3 x 3 pixels passes if its top left one is as bright as its centre.
const std::string kCornerCascade = R"(<opencv_storage><cascade>
  <featureType>LBP</featureType><height>3</height><width>3</width>
  <stages><_><stageThreshold>0.5</stageThreshold><weakClassifiers><_>
    <internalNodes>0 -1 0 0 0 0 0 -1 -1 -1 -1</internalNodes><leafValues>1. -1.</leafValues>
  </_></weakClassifiers></_></stages>
  <features><_><rect>0 0 1 1</rect></_></features></cascade></opencv_storage>)";

class Faces : public hr::test::DeviceTest {
 protected:
  /// With the corner cascade, on the first level alone if a side is under 48.
  std::vector<std::vector<faces::Rect>> corner_hits(const std::vector<std::uint8_t>& pixels,
                                                    int frames, int rows, int columns) {
    return faces::Detector(faces::parse_cascade(kCornerCascade),
                           {.rows = rows, .columns = columns, .scale = 16}, device())
        .hits(hr::view(pixels, {frames, rows, columns}));
  }
};
HEADRACE_ON_DEVICES(Faces, hr::test::DeviceKind::cpu, hr::test::DeviceKind::gpu);

TEST_P(Faces, GivesOpenCvsRectangles) {
  SKIP_WITHOUT_DATA("faces");
  const auto answers = nlohmann::json::parse(std::ifstream(data_path("faces/detections.json")));
  ASSERT_EQ(answers["results"].size(), 18);
  for (const auto& answer : answers["results"]) {
    const std::string cascade = answer["cascade"];
    const std::string photograph = answer["image"];
    SCOPED_TRACE(testing::Message() << cascade << " on " << photograph);
    const int rows = answer["height"];
    const int columns = answer["width"];
    const io::Image image = io::read_image(data_path("faces/" + photograph));
    const auto pixels = std::get<io::Array<std::uint8_t>>(image.samples).values();
    const std::string xml =
        io::Source(data_path("faces/" + cascade)).read_rest(faces::kMaxCascadeBytes);

    faces::Detector detector(faces::parse_cascade(xml), {rows, columns}, device());
    const auto hits = detector.hits(hr::view(pixels, {1, rows, columns})).front();
    EXPECT_EQ(grouped(hits, 0, rows, columns), answer["min_neighbors_0"].get<RectList>());
    EXPECT_EQ(grouped(hits, 3, rows, columns), answer["min_neighbors_3"].get<RectList>());
  }
}

TEST_P(Faces, SkipsAsASerialSearchDoesInEachFrameAndKeepsEveryHit) {
  constexpr int kFrames = 3;
  constexpr int kRows = 40;
  constexpr int kColumns = 201;
  std::mt19937 random(1);
  std::vector<std::uint8_t> pixels(kFrames * kRows * kColumns);
  for (std::uint8_t& pixel : pixels) pixel = static_cast<std::uint8_t>(random());

  const auto hits = corner_hits(pixels, kFrames, kRows, kColumns);
  for (int frame = 0; frame < kFrames; ++frame) {
    RectList expected;
    for (int y = 0; y + 3 <= kRows; y += 2) {
      for (int x = 0; x + 3 <= kColumns; x += 2) {
        const int corner = (frame * kRows + y) * kColumns + x;
        if (pixels[corner] >= pixels[corner + kColumns + 1]) {
          expected.push_back({x, y, 3, 3});
        } else {
          x += 2;
        }
      }
    }
    std::ranges::sort(expected);
    ASSERT_GT(expected.size(), 500) << "too few to overflow the first capacity";
    EXPECT_EQ(grouped(hits[frame], 0, kRows, kColumns), expected);
  }
}

TEST_P(Faces, LeavesOverTheRowThatOpenCvDoes) {
  const std::vector<std::uint8_t> flat(5 * 3, 7);
  EXPECT_EQ(grouped(corner_hits(flat, 1, 5, 3)[0], 0, 5, 3), (RectList{{0, 0, 3, 3}}));
}

TEST_P(Faces, FindsNoneInAnImageSmallerThanTheWindow) {
  EXPECT_TRUE(corner_hits(std::vector<std::uint8_t>(2 * 9, 7), 1, 2, 9).at(0).empty());
}

TEST_P(Faces, RefusesMoreHitsThanTheLimit) {
  try {
    corner_hits(std::vector<std::uint8_t>(600 * 600, 7), 1, 600, 600);
    FAIL() << "nothing was thrown";
  } catch (const hr::Error& error) {
    EXPECT_STREQ(error.what(),
                 "89401 windows of one size pass the cascade, over the limit of 65536");
  }
}

TEST_P(Faces, SearchesFramesThatAreAsNarrowAsAPixelsChannels) {
  const std::vector<std::uint8_t> flat(2 * 3 * 3, 7);
  EXPECT_EQ(grouped(corner_hits(flat, 2, 3, 3).at(1), 0, 3, 3), (RectList{{0, 0, 3, 3}}));
}

TEST(FacePasses, TakeEachLevelOnceAndAreSeveralOnlyAtFineScales) {
  const faces::Cascade cascade = faces::parse_cascade(kCornerCascade);
  faces::Search search{16384, 16384};
  EXPECT_EQ(faces::passes_of(cascade, search).size(), 1);
  search.scale = faces::kMinScale;
  std::size_t next = 0;
  for (const auto& [first, levels] : faces::passes_of(cascade, search)) {
    EXPECT_EQ(first, next);
    EXPECT_TRUE(first > 0 || levels == 1) << "the largest level fills a pass";
    next += levels;
  }
  EXPECT_EQ(next, faces::levels_of(cascade, search).size());
}

TEST(FaceGroups, HideAWeakerOneInsideAndAreCutToTheImage) {
  std::vector<faces::Rect> hits(5, {10, 10, 100, 100});
  hits.insert(hits.end(), 4, {40, 40, 30, 30});
  EXPECT_EQ(grouped(hits, 3, 105, 200), (RectList{{10, 10, 100, 95}}));
  hits.push_back({42, 40, 30, 30});
  EXPECT_EQ(grouped(hits, 3, 200, 200), (RectList{{10, 10, 100, 100}, {40, 40, 30, 30}}));
  EXPECT_EQ(grouped(hits, 5, 200, 200), RectList{});
}

TEST(FaceCascade, IsRefusedWithTheCause) {
  const std::vector<std::array<std::string, 3>> changes{
      {"</opencv_storage>", "", "not valid XML"},
      {"LBP", "HAAR", "Haar"},
      {"<cascade>", "<cascade type_id='opencv-haar-classifier'>", "Haar"},
      {"LBP", "HOG", "HOG, not LBP"},
      {"LBP", "", "no <featureType>"},
      {"<width>3", "<width>1025", "width of 1025"},
      {"<height>3", "<height>99999999999", "'99999999999'"},
      {"0 0 1 1", "1 0 1 1", "feature 0: 3 x 3 blocks"},
      {"0 0 1 1", "0 -1 1 1", "do not fit"},
      {"0 0 1 1", "0 0 0 1", "do not fit"},
      {"0 0 1 1", "0 0 1 1431655766", "do not fit"},
      {"0 -1 0", "0 -1 1", "no feature 1"},
      {"0 -1 0", "0 -1 -1", "no feature -1"},
      {"0 -1 0", "1 -1 0", "children are 1 and -1"},
      {"0 -1 0", "0 -1 0 0", "12 numbers, not 11"},
      {"1. -1.", "1. nan", "stage 0, classifier 0: <leafValues> holds 'nan'"},
      {"0.5", "1e39", "<stageThreshold> holds '1e39'"},
      {"<weakClassifiers>", "<weakClassifiers/><weakClassifiers>", "no weak classifiers"},
      {"<stages>", "<stages/><stages>", "no stages"}};
  for (const auto& [from, to, cause] : changes) {
    std::string xml = kCornerCascade;
    try {
      faces::parse_cascade(xml.replace(xml.find(from), from.size(), to));
      ADD_FAILURE() << "accepted " << to;
    } catch (const hr::Error& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  }
}

}  // namespace
