#include "emit/function.hpp"

#include <algorithm>

namespace headrace::emit {

std::string named(int axis, const std::string& prefix) {
  return (prefix.empty() ? "" : prefix + '_') + "wzyx"[axis];
}

Box box_from(const Expr& object, int rank) {
  Box box{member(kLong, object, ".first_frame"), member(kLong, object, ".end_frame"), {}};
  for (const int axis : axes_of(rank)) {
    box.begin[axis] = item(kLong, member({}, object, ".begin"), axis);
    box.end[axis] = item(kLong, member({}, object, ".end"), axis);
  }
  return box;
}

Expr box_value(const Box& box) {
  const auto corner = [](const Coordinates& at) {
    return braced({}, {braced({}, {at.begin(), at.end()})});
  };
  return braced("Box", {box.first_frame, box.end_frame, corner(box.begin), corner(box.end)});
}

Function::Function(Unit& owner, const std::string& opening)
    : unit(owner),
      graph(owner.graph),
      group(owner.fused.group),
      config(owner.fused.config),
      layout(owner.fused.layout),
      threads(owner.module.threads),
      rank(group.rank) {
  if (!opening.empty()) run(opening);
  header_ = reference("header", {"Header", "arguments.header"});
  domain = member("Coordinates", header_, ".extent");
  for (const auto& [field, role] : group.ports) {
    const std::size_t port = buffers_.size();
    const char* hint = role == plan::Role::read      ? "in"
                       : role == plan::Role::extents ? "inlined"
                                                     : "out";
    const std::size_t first = unit.uniform ? unit.arguments.alike()[port] : port;
    buffers_.push_back(
        {reference(fmt::format("{}{}", hint, port),
                   {"Buffer", fmt::format("arguments.buffers[{}]", first)}),
         element(*graph.fields[field].type),
         first == port ? 0 : value(kLong, unit.arguments.distance_offset(static_cast<int>(port))),
         unit.uniform});
  }
  for (const graph::StageId id : group.stages) {
    const graph::Type* type = graph.stages[id].functor_type;
    if (type == nullptr) continue;
    const std::string hint = fmt::format("stage{}", functors_.size());
    const Expr held = value(unit.module.type(*type), unit.arguments.functor_offset(id));
    // A small functor is copied: in place, a choice between its members becomes a slow indexed
    // load.
    constexpr std::size_t kSmall = 32;
    functors_[id] = type->size <= kSmall ? let(hint, held) : reference(hint, held);
  }
}

Expr Function::reporter(graph::StageId stage) {
  const auto position = std::ranges::find(group.stages, stage) - group.stages.begin();
  const Expr id = value(kInt, codegen::ArgumentLayout::stage_id_offset(static_cast<int>(position)));
  return let("reporter", braced("Reporter", {address_of(header_), address_of(id)}));
}

Expr Function::value(const Type& type, int offset) const {
  return call(type, fmt::format("arguments.value<{}, {}>", type, offset), {});
}

void Function::await_earlier_launch() {
  if (on_gpu()) run("simt::await_earlier_launch()");
}

void Function::rolled_loop(const std::string& hint, const Expr& begin, const Expr& end,
                           const Expr& step, const LoopBody& body) {
  loop(hint, begin, end, step, on_gpu() ? "#pragma unroll 1" : "", body);
}

std::string Function::define(const std::string& hint, const std::string& head) const {
  return unit.define(hint, fmt::format("\n{} {{\n{}}}\n", head, print(1)));
}

void write_runner(Function& f, const Writer& write) {
  write(f, box_from({"Box", "box"}, f.rank),
        {{kUnsigned, "worker.index"}, {kUnsigned, "worker.count"}});
}

}  // namespace headrace::emit
