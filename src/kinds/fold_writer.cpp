#include "kinds/fold_writer.hpp"

namespace headrace::kinds {

using namespace emit;

FoldWriter::FoldWriter(Function& f)
    : f_(f),
      result_(f.buffer(f.group.collector.result)),
      op_(f.functor(f.group.collector.stage)),
      folding_(f.unit.module.type(detail::type_of<detail::Folding>())),
      running_(f.let("running", call("auto", folding_ + "::running", {op_}))),
      sum_type_(
          f.declare("Sum", {}, fmt::format("using @ = decltype({}.identity())", running_)).text()) {
}

Expr FoldWriter::identity() const { return call(sum_type_, running_.text() + ".identity", {}); }

Expr FoldWriter::converted(const Type& type, const Expr& value) {
  return value.type() == type ? value : call(type, fmt::format("static_cast<{}>", type), {value});
}

Expr FoldWriter::as_total(const Expr& value) const {
  return call(total_type(), fmt::format("{}::as_total<{}>", folding_, total_type()), {value});
}

void FoldWriter::grow(const Expr& sum, const Expr& total) {
  f_.assign(sum, call(sum_type_, running_.text(), {sum, converted(sum_type_, total)}));
}

Expr FoldWriter::round_identity() const {
  return call(round_type(), round_op().text() + ".identity", {});
}

Expr FoldWriter::combined(const Expr& earlier, const Expr& later) const {
  return call(round_type(), round_op().text(), {earlier, later});
}

Exprs FoldWriter::add_round(const Expr& sum, const Interior& interior, const Point& point,
                            const Expr& end, bool scans) {
  const Type& type = round_type();
  const Expr own = f_.variable("own", round_identity());
  Exprs so_far;
  while (scans && std::ssize(so_far) < width()) so_far.push_back(f_.variable("so_far", own));
  compute_run(f_, interior, point, end, width(), {}, [&](const Expr& position, const Expr& value) {
    f_.assign(own, combined(own, converted(type, as_total(value))));
    for (int i = 0; i < std::ssize(so_far); ++i)
      f_.when(position == i, [&] { f_.assign(so_far[i], own); });
  });
  const Expr through_own = f_.let("through_own", effect(type, "warp_scan", {own, round_op()}));
  if (scans) {
    const Expr earlier = f_.let("earlier", effect(type, "from_lane<-1>", {through_own}));
    const Expr before = f_.variable("before", converted(type, sum));
    f_.when(lane_index() > 0, [&] { f_.assign(before, combined(before, earlier)); });
    for (Expr& total : so_far)
      total = f_.let("total", converted(total_type(), combined(before, total)));
  }
  grow(sum, f_.let("last", effect(type, "from_last_lane", {through_own})));
  return so_far;
}

}  // namespace headrace::kinds
