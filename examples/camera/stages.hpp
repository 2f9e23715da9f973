// The sensor's filters repeat in cells of   R G
//                                           G B
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include <headrace/numbers.hpp>

using Rgb = std::array<float, 3>;
using Rgb8 = std::array<std::uint8_t, 3>;
using Totals = std::array<double, 3>;

struct Linearise {
  float black;
  float white;

  float operator()(auto raw) const { return std::max(raw() - black, 0.0F) / (white - black); }
};

struct CellColour {
  Totals operator()(auto m) const { return {m(0, 0), (m(0, 1) + m(1, 0)) / 2, m(1, 1)}; }
};

struct AddColours {
  Totals identity() const { return {}; }
  Totals operator()(Totals a, Totals b) const { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
};

/// The gains that make a frame's mean colour grey.
struct GreyWorld {
  Rgb operator()(auto totals) const {
    const Totals t = totals();
    const auto gain = [&](int c) { return t[c] > 0 ? static_cast<float>(t[1] / t[c]) : 1.0F; };
    return {gain(0), 1, gain(2)};
  }
};

/// Bilinear: a missing colour is the mean of its nearest samples.
struct Demosaic {
  Rgb operator()(auto m) const {
    const float own = m(0, 0);
    const float row = (m(0, -1) + m(0, 1)) / 2;
    const float column = (m(-1, 0) + m(1, 0)) / 2;
    const float cross = (row + column) / 2;
    const float corners = (m(-1, -1) + m(-1, 1) + m(1, -1) + m(1, 1)) / 4;
    const bool left = m.anchor(1) % 2 == 0;
    if (m.anchor(0) % 2 == 0) return left ? Rgb{own, cross, corners} : Rgb{row, own, column};
    return left ? Rgb{column, own, row} : Rgb{corners, cross, own};
  }
};

struct Balance {
  Rgb operator()(auto rgb, auto gains) const {
    return {rgb()[0] * gains()[0], rgb()[1] * gains()[1], rgb()[2] * gains()[2]};
  }
};

struct ColourMatrix {
  std::array<Rgb, 3> rows;

  Rgb operator()(auto rgb) const {
    const Rgb in = rgb();
    const auto dot = [&](Rgb row) { return row[0] * in[0] + row[1] * in[1] + row[2] * in[2]; };
    return {dot(rows[0]), dot(rows[1]), dot(rows[2])};
  }
};

/// One entry of a table of the sRGB curve from 0 to 1.
struct ToneCurve {
  std::uint8_t operator()(auto position) const {
    const float x = static_cast<float>(position[0]) / static_cast<float>(position.extent(0) - 1);
    const float y = x <= 0.0031308F ? 12.92F * x : 1.055F * std::pow(x, 1 / 2.4F) - 0.055F;
    return headrace::saturate_cast<std::uint8_t>(255 * y + 0.5F);
  }
};

/// The table's edge rule clips what lies outside 0 to 1.
struct ApplyCurve {
  Rgb8 operator()(auto rgb, auto curve) const {
    const auto last = static_cast<float>(curve.extent(0) - 1);
    const auto look_up = [&](float x) { return curve(std::lrint(x * last)); };
    return {look_up(rgb()[0]), look_up(rgb()[1]), look_up(rgb()[2])};
  }
};
