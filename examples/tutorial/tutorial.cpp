#include <cstdio>
#include <vector>

#include <headrace/headrace.hpp>

#include "stages.hpp"

namespace hr = headrace;
using Image = hr::Field<float, 2>;
using Pixels = std::vector<float>;

const Pixels kSpot{0, 0, 0,  0, 0,  //
                   0, 0, 16, 0, 0,  //
                   0, 0, 0,  0, 0};

bool show(const char* title, const Pixels& pixels, const Pixels& expected) {
  std::printf("%s: %s\n", title, pixels == expected ? "as expected" : "WRONG");
  int count = 0;
  for (const float pixel : pixels) std::printf(++count % 5 == 0 ? "%6g\n" : "%6g", pixel);
  return pixels == expected;
}

Image blur(hr::Pipeline& p, Image image) {
  auto across = p.stage(BlurAcross{}, hr::around(image, {{0, 0}, {-1, 1}}, hr::Edge::clamp));
  return p.stage(BlurDown{}, hr::around(across, {{-1, 1}, {0, 0}}, hr::Edge::clamp));
}

bool run_blur(const hr::Device& device) {
  hr::Pipeline p;
  p.output("blurred", blur(p, p.input<float, 2>("image")));
  const hr::Program program = hr::compile(p, device);

  Pixels result(15);
  program.run({{"image", hr::view(kSpot, {3, 5})}}, {{"blurred", hr::view(result, {3, 5})}});
  return show("blurred", result,
              {0, 1, 2, 1, 0,  //
               0, 2, 4, 2, 0,  //
               0, 1, 2, 1, 0});
}

Image sharpen(hr::Pipeline& p, Image image) {
  return p.stage(p.param("sharpen", Sharpen{1}), hr::at(image), hr::at(blur(p, image)));
}

bool run_sharpen(const hr::Device& device) {
  hr::Pipeline p;
  p.output("sharp", sharpen(p, p.input<float, 2>("image")));
  const hr::Program program = hr::compile(p, device);

  Pixels result(15);
  program.run({{"image", hr::view(kSpot, {3, 5})}}, {{"sharp", hr::view(result, {3, 5})}},
              {{"sharpen", Sharpen{2}}});
  return show("sharpened", result,
              {0, -2, -4, -2, 0,  //
               0, -4, 40, -4, 0,  //
               0, -2, -4, -2, 0});
}

bool run_stretch(const hr::Device& device) {
  hr::Pipeline p;
  auto sharp = sharpen(p, p.input<float, 2>("image"));
  auto low = p.reduce(hr::Min<float>{}, sharp);
  auto high = p.reduce(hr::Max<float>{}, sharp);
  p.output("stretched", p.stage(Stretch{}, hr::at(sharp), hr::at(low), hr::at(high)));
  const hr::Program program = hr::compile(p, device);

  Pixels frames = kSpot;
  for (const float pixel : kSpot) frames.push_back(8 - pixel / 2);
  Pixels result(30);
  program.run({{"image", hr::view(frames, {2, 3, 5})}},
              {{"stretched", hr::view(result, {2, 3, 5})}});
  return show("stretched", result, {16,  8,   0,   8,   16,   //
                                    16,  0,   240, 0,   16,   //
                                    16,  8,   0,   8,   16,   //
                                    224, 232, 240, 232, 224,  //
                                    224, 240, 0,   240, 224,  //
                                    224, 232, 240, 232, 224});
}

int main(int argc, char** argv) try {
  const hr::Device device = hr::Device::parse(argc > 1 ? argv[1] : "auto");
  return run_blur(device) && run_sharpen(device) && run_stretch(device) ? 0 : 1;
} catch (const hr::Error& error) {
  std::fprintf(stderr, "tutorial: %s\n", error.what());
  return 1;
}
