// Runs of `heat_pipeline`, and what they must give.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "support/devices.hpp"
#include "support/pipelines.hpp"
#include "support/throws.hpp"

namespace headrace::test {

using Floats = std::vector<float>;

inline constexpr float kUntouched = -77;

struct Plate {
  int rows;
  int columns;
  Floats temp;
  Floats power;
  Floats result;

  explicit Plate(int height = 11, int width = 37, int seed = 0)
      : rows(height), columns(width), result(height * width, kUntouched) {
    for (int i = 0; i < rows * columns; ++i) {
      temp.push_back(std::sin(static_cast<float>(i + seed)));
      power.push_back(std::cos(static_cast<float>(i * seed)) / 8);
    }
  }

  Shape shape() const { return {rows, columns}; }
  Bindings inputs() const {
    return {{"temp", view(temp, shape())}, {"power", view(power, shape())}};
  }
  Bindings outputs() { return {{"result", view(result, shape())}}; }

  /// Bit for bit what `exact` gives: tests are built without optimisation, so nothing contracts.
  Floats after(int steps, float rate = 0.1F) const {
    Floats now = temp;
    Floats next = temp;
    for (int step = 0; step < steps; ++step, now.swap(next)) {
      for (int i = 0; i < rows * columns; ++i) {
        const auto near = [&](int dy, int dx) {
          return now[std::clamp(i / columns + dy, 0, rows - 1) * columns +
                     std::clamp(i % columns + dx, 0, columns - 1)];
        };
        next[i] = sample::Diffuse{rate}(near, [&] { return power[i]; });
      }
    }
    return now;
  }
};

class HeatTest : public DeviceTest {
 protected:
  static constexpr const char* kDirect = R"("kind": "direct", "tile": [4, 32])";
  static constexpr const char* kTile = R"("kind": "tile", "tile": [4, 12], "steps": 2)";

  Options planned(const std::string& config = kTile) const {
    return {.plan = plan_of(device(), R"({"stages": ["Diffuse"], )" + config + "}"), .exact = true};
  }
  Program heat() const { return compile(heat_pipeline(), device(), planned()); }

  Buffer<float> upload(const Floats& values) const {
    Buffer<float> buffer(device(), values.size());
    buffer.copy_from(values);
    return buffer;
  }
  static Floats download(const Buffer<float>& buffer) {
    Floats values(buffer.size());
    buffer.copy_to(values);
    return values;
  }

  Plate plate;
};

}  // namespace headrace::test
