// Develops a batch of raw sensor frames into sRGB, each with its own white balance.
// usage: camera [DEVICE]
#include <cstdint>
#include <cstdio>
#include <vector>

#include <headrace/headrace.hpp>

#include "check.hpp"
#include "stages.hpp"

namespace hr = headrace;

/// Written for one frame. The picture lacks the sensor's outermost pixels.
hr::Pipeline camera() {
  hr::Pipeline p;
  auto raw = p.input<std::uint16_t, 2>("raw");
  auto mosaic = p.stage(Linearise{kBlack, kWhite}, hr::at(raw));

  auto cells = p.stage(CellColour{},
                       hr::around(mosaic, {{0, 1}, {0, 1}}, hr::Edge::clamp).map(hr::shrink(2)));
  auto gains = p.stage(GreyWorld{}, hr::at(p.reduce(AddColours{}, cells)));

  auto rgb = p.stage(Demosaic{}, hr::around(mosaic, 1, hr::Edge::clamp).map(hr::pad(-1, -1)));
  rgb = p.stage(Balance{}, hr::at(rgb), hr::at(gains));
  rgb = p.stage(ColourMatrix{kSensorToSrgb}, hr::at(rgb));

  auto curve = p.stage(ToneCurve{}, hr::shape(4096), hr::position());
  p.output("picture", p.stage(ApplyCurve{}, hr::at(rgb), hr::whole(curve)));
  p.output("gains", gains);
  return p;
}

int main(int argc, char** argv) try {
  const hr::Device device = hr::Device::parse(argc > 1 ? argv[1] : "auto");
  const std::vector<std::uint16_t> raw = photograph();
  std::vector<std::uint8_t> picture(kFrames * (kHeight - 2) * (kWidth - 2) * 3);
  std::vector<float> gains(kFrames * 3);

  const hr::Shape byte_strides{kHeight * kPitch * 2, kPitch * 2, 2};
  hr::compile(camera(), device)
      .run({{"raw", hr::view(raw.data(), {kFrames, kHeight, kWidth}, byte_strides)}},
           {{"picture", hr::view(picture, {kFrames, kHeight - 2, kWidth - 2, 3})},
            {"gains", hr::view(gains, {kFrames, 3})}});

  std::printf("camera on %s\n", device.name().c_str());
  return check(raw, picture, gains) ? 0 : 1;
} catch (const hr::Error& error) {
  std::fprintf(stderr, "camera: %s\n", error.what());
  return 1;
}
