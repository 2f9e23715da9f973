#include "kinds/tile/gpu_transpose.hpp"

namespace headrace::kinds {

using namespace emit;

// A thread keeps its place along the inner axis, and takes every so many of the frame's lines.
TransposedLoad::TransposedLoad(Function& f, const Box& task, const HeldRanges& held, int node)
    : node(node), f_(f), inner_(inner_axis_of(f.graph, f.group, f.group.nodes[node])) {
  const graph::Extents& frame = f.layout.frame;
  const Buffer& buffer = f.buffer(f.group.nodes[node].port);
  const std::int64_t lines = graph::volume(frame) / frame[inner_];
  const std::int64_t abreast = f.threads / frame[inner_];
  const Expr thread = cast(kUnsigned, thread_index());
  const Expr first = f.let("first_line", thread / frame[inner_]);
  const auto offset = [&](int axis, const Expr& cell) {
    const Expr place =
        f.let(named(axis), held[axis].place(task.begin[axis] + cell + f.group.halo[axis].begin));
    return byte_offset(buffer, axis, place, held[axis].periodic);
  };
  Coordinates cell;
  cell[inner_] = f.let(named(inner_, "cell"), cast(kInt, thread - first * frame[inner_]));
  const Expr own =
      f.let("own", opaque(buffer.frame(task.first_frame) + offset(inner_, cell[inner_])));
  f.await_earlier_launch();
  for (std::int64_t line = 0; line < lines; line += abreast) {
    Expr rest = first + line;
    Expr address = own;
    const int outermost = graph::first_axis(f.rank) + (inner_ == graph::first_axis(f.rank) ? 1 : 0);
    for (int axis = kX; axis >= outermost; --axis) {
      if (axis == inner_) continue;
      cell[axis] =
          f.let(named(axis, "cell"), cast(kInt, axis == outermost ? rest : rest % frame[axis]));
      rest = f.let("rest", rest / frame[axis]);
      address = address + offset(axis, cell[axis]);
    }
    loads_.push_back({first < std::min(abreast, lines - line), cell,
                      f.let("loaded", load(buffer.element, address))});
  }
}

void TransposedLoad::share() const {
  for (const Load& each : loads_)
    f_.when(each.is_needed, [&] { f_.run("{} = {}", value_at(each.cell), each.value); });
}

Expr TransposedLoad::value_at(const Coordinates& cell) const {
  Expr line = 0;
  for (const int axis : f_.axes()) {
    if (axis != inner_) line = line * f_.layout.frame[axis] + cell[axis];
  }
  const Type type = f_.element(*f_.group.nodes[node].type).name;
  return {type,
          fmt::format("reinterpret_cast<{}*>({})[{}]", type,
                      Expr(kAddress, "scratch") + f_.layout.transposed[node],
                      line * (f_.layout.frame[inner_] | 1) + cell[inner_]),
          Expr::kAtom, false};
}

}  // namespace headrace::kinds
