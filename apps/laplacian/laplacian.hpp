// The fast local Laplacian filter: it changes detail and tonal range, and leaves no halos at edges.
#pragma once

#include <string>

#include <headrace/pipeline.hpp>

namespace laplacian {

constexpr int kMaxIntensities = 64;
constexpr int kMaxLevels = 16;
/// Of alpha and beta, in either sign.
constexpr float kMaxFactor = 100;

struct Settings {
  /// Above 0 strengthens detail, and below 0 smooths it.
  float alpha = 1;
  /// Below 1 compresses the tonal range, and above 1 expands it.
  float beta = 1;
  /// How many greys the remapping is sampled at; at least 2.
  int intensities = 8;
  /// Of the pyramids; at least 2.
  int levels = 8;
};

/// Each of the 1 or 3 channels is an input and an output: a grid of `uint8_t`, `uint16_t`, or
/// `float` from 0 to 1. Frames go on the batch axis.
template <class T>
headrace::Pipeline pipeline(int channels, const Settings& settings = {});

std::string input_name(int channel);
std::string output_name(int channel);

}  // namespace laplacian
