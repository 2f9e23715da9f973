// The edge rules, for indices and for values in registers.
#pragma once

#include "emit/function.hpp"

namespace headrace::emit {

/// For a bound that indices are clamped to; see `kernels::sealed`.
Expr sealed(const Expr& bound);
inline constexpr std::int64_t kAnyReach = std::numeric_limits<std::int64_t>::max();
/// The index is at most `reach` periods outside the extent, which is not 0. Beyond 1 that is only a
/// hint.
Expr wrapped(const Expr& index, const Expr& extent, std::int64_t reach);
/// The element that stands for `index`. Under a constant edge it is merely one that is safe to
/// read.
Expr apply_edge(graph::AxisWindow window, const Expr& index, const Expr& extent,
                std::int64_t reach = kAnyReach);

/// Whether an element near the border finds a node's values elsewhere than at its offsets. A halo
/// continues beyond a wrapped border.
inline bool meets_border(graph::AxisWindow window) {
  return (window.low != 0 || window.high != 0) && window.edge != Edge::wrap;
}

/// The offset at which a node holds what the element at `place` reads at `offset`. Sets `outside`
/// where a constant stands for that.
Expr moved_offset(Code& code, graph::AxisWindow window, const Expr& place, const Expr& offset,
                  const Expr& extent, Expr& outside);

/// Neighbouring cells along an axis, and the elements among them whose windows are read.
struct Line {
  graph::Interval cells;
  graph::Interval elements;
  /// The index in the domain of cell 0.
  Expr origin;
  Expr extent;
  /// If not 0, cells 0 to `run - 1` are in the domain, which is made of such runs. Most tests then
  /// fold or coincide.
  int run;
};

/// Replaces the values of a line that lie beyond the border. `value(cell)` gives each.
void apply_border(Code& code, const Line& line, graph::AxisWindow window, const Expr& fill,
                  const std::function<Expr&(int)>& value);

/// One axis of a task with its halo: the only indices that it may load.
struct HeldRange {
  Expr first;
  Expr last;
  Expr extent = 1;
  bool periodic = false;
  /// The periods by which it may pass the border.
  std::int64_t reach = 0;

  /// The element of the domain for an index of the task. An index out of range, whose result is
  /// never used, gets the nearest in range.
  Expr place(const Expr& index) const;
};
using HeldRanges = graph::PerAxis<HeldRange>;

/// In the type of the task's coordinates.
HeldRanges held_ranges(Function& f, const Box& task, const plan::Halo& halo);

/// Whether a node's value at this index of a task is one of the domain's, and results depend on it.
Expr is_needed(Function& f, const Box& task, const plan::Node& node, const HeldRange& held,
               int axis, const Expr& index);

}  // namespace headrace::emit
