// Loops over a box: its tasks, its rows and its points.
#pragma once

#include "emit/function.hpp"

namespace headrace::emit {

/// Along one axis: tasks of `size` elements. The first and last may take more, as `kernels::Cut`.
struct Cut {
  Expr size = 1;
  Expr extra_first = 0;
  Expr extra_last = 0;
};
using Cuts = graph::PerAxis<Cut>;

Cuts even_cuts(const graph::Extents& tile);

/// The worker's tasks, with coordinates of `index_type`. The box is not empty, and has fewer than
/// 2^31 tasks.
void for_each_task(Function& f, const Box& box, const Cuts& cuts, const Worker& worker,
                   const Type& index_type, const std::function<void(const Box& task)>& body);

/// The first element of each row of a box of one frame.
void for_each_row(Function& f, const Box& box, const std::function<void(const Point&)>& body);

/// This warp among those of all the blocks.
Worker warp_of(Function& f, const Worker& block);
/// This thread likewise, in 64 bits.
Worker thread_of(Function& f, const Worker& block);

Expr volume(const Function& f, const Coordinates& counts);
Coordinates extents_of(const Function& f);
/// The place of `number` in C order. What is left over counts frames.
Point point_numbered(Function& f, const Expr& number, const Coordinates& counts,
                     const Expr& first_frame);
/// The same for a number within one frame, which spares a division. It counts in the number's
/// width.
Point point_in_frame(Function& f, const Expr& number, const Coordinates& counts, const Expr& frame);

struct Range {
  Expr begin;
  Expr end;
};
/// The `index`-th of `count` nearly equal parts of 0 to `total`.
Range share_of(Code& code, const Expr& total, const Expr& index, const Expr& count);

}  // namespace headrace::emit
