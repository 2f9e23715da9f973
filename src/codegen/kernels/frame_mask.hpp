// Lets a launch within an `until` leave out the frames that have stopped. The host includes this
// header too.
#pragma once

#include "codegen/kernels/tasks.hpp"

namespace headrace::kernels {

struct FrameMask {
  static constexpr int kFrames = 2048;

  /// False if the launch takes all frames of its box, with any number of workers.
  bool is_used = false;
  /// A bit for each frame that runs, from the launch's first.
  Array<unsigned, kFrames / 32> words{};

  bool has(Index frame) const {
    return (words[static_cast<int>(frame / 32)] >> frame % 32 & 1) != 0;
  }
  void flip(Index frame) { words[static_cast<int>(frame / 32)] ^= 1U << frame % 32; }

  /// Each frame has as many workers as any other. Narrows `box` and `worker` to this one's frame,
  /// and tells whether that runs.
  bool take_own(const Header& header, Box& box, Worker& worker) const {
    if (!is_used) return true;
    worker.count /= static_cast<unsigned>(box.end_frame - box.first_frame);
    box.first_frame += worker.index / worker.count;
    box.end_frame = box.first_frame + 1;
    worker.index %= worker.count;
    return has(box.first_frame - header.box.first_frame);
  }
};

}  // namespace headrace::kernels
