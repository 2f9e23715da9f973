// Histograms and emits cut a frame into equal shares. A launch takes the header's of each frame.
#pragma once

#include "emit/pointwise.hpp"
#include "emit/tasks.hpp"

namespace headrace::kinds {

struct Share {
  emit::Expr frame;
  emit::Expr index;
};

inline emit::Expr count_shares(emit::Function& f, const emit::Box& box) {
  return f.let("shares", box.frames() * f.header("shares"));
}
/// The share that has this number in the launch.
Share share_numbered(emit::Function& f, const emit::Expr& number, const emit::Box& box);

/// On a CPU: the worker's shares.
void for_each_own_share(emit::Function& f, const emit::Box& box, const emit::Worker& worker,
                        const std::function<void(const Share&)>& body);
/// On a CPU: computes, in order, the elements of one of a frame's `shares`.
void walk_share(emit::Function& f, const Share& share, const emit::Expr& shares,
                const emit::Visit& visit, const emit::Expr& sink = {"NoSink", "NoSink{}"});

}  // namespace headrace::kinds
