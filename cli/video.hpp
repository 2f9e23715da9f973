// Y4M video through a deadline stream, for the commands that also take images.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <headrace/deadline_stream.hpp>

#include "io/y4m.hpp"
#include "runner.hpp"

namespace cli {

/// The source writes "luma", rows x columns, and "other planes", of bytes. Luma of more than 8 bits
/// becomes `uint16_t`, with its bits at the top.
struct Video {
  const Runner& runner;
  const io::VideoFormat& format;
  /// Takes a frame's luma, in the source's form, and its other planes. Empty without an output.
  std::function<void(std::span<const std::byte>, const headrace::Token&)> write;
  /// Prints a frame's report.
  std::function<void(const Report&)> print;

  bool is_deep() const { return format.bits > 8; }
  /// The bytes of an array like "luma".
  std::span<const std::byte> bytes_of(const headrace::Token& frame, std::string_view array) const;
};

class VideoStream {
 public:
  /// A command's own options, and those for video.
  std::vector<Option> with_options(std::vector<Option> own);
  /// Whether the input is video. Throws if the options do not suit the answer.
  bool applies(const RunSettings& settings) const;
  /// `steps_for` gives those after the source. Returns the exit status.
  int run(const RunSettings& settings,
          const std::function<headrace::Steps(const Video&)>& steps_for) const;

 private:
  headrace::DeadlineOptions options_{.deadline = headrace::Milliseconds(1000)};
  /// The latest of the options that was given.
  std::string given_;
};

}  // namespace cli
