// A function of a group, which sees the launch's `arguments`.
#pragma once

#include <array>
#include <ranges>
#include <string>

#include "emit/code.hpp"
#include "emit/module.hpp"

namespace headrace::emit {

using graph::kAxes;
using graph::kNone;
using graph::kX;
using graph::kY;
using graph::kZ;
using Coordinates = graph::PerAxis<Expr>;

/// One element's place. Axes that the field lacks are 0.
struct Point {
  Expr frame;
  Coordinates at;

  Point moved(int axis, const Expr& by) const { return with(axis, at[axis] + by); }
  Point with(int axis, const Expr& index) const {
    Point other = *this;
    other.at[axis] = index;
    return other;
  }
};

struct Box {
  Expr first_frame;
  Expr end_frame;
  Coordinates begin;
  Coordinates end{1, 1, 1, 1};

  Expr frames() const { return end_frame - first_frame; }
};

/// One of `count` that share a box.
struct Worker {
  Expr index;
  Expr count;
};

/// A type of element.
struct Element {
  Type name;
  const graph::Type* type;

  int size() const { return static_cast<int>(type->size); }
  int alignment() const { return static_cast<int>(type->alignment); }
  Expr zero() const {
    return name.starts_with("Type") ? call(name, fmt::format("zeroed<{}>", name), {})
                                    : Expr(name, name == kBool ? "false" : "0");
  }
};

/// A `kernels::Buffer`.
struct Buffer {
  Expr object;
  Element element;
  /// In a uniform unit, `object` may be that of another array, so many bytes before this.
  Expr distance = 0;
  bool is_whole = false;

  Expr data() const { return member(kAddress, object, ".data") + distance; }
  Expr frame_stride() const { return member(kLong, object, ".frame_stride"); }
  Expr extents() const { return member("Coordinates", object, ".extent"); }
  Expr extent(int axis) const { return item(kLong, extents(), axis); }
  Expr stride(int axis) const { return item(kLong, member({}, object, ".stride"), axis); }
  Expr origin(int axis) const {
    return is_whole ? cast(kLong, 0) : item(kLong, member({}, object, ".origin"), axis);
  }
  Expr frame(const Expr& number) const { return data() + number * frame_stride(); }
  /// With `distance` added last, arrays share the rest of their addresses.
  Expr shared_frame(const Expr& number) const { return Buffer{object, element}.frame(number); }
};

/// The axes of a field of this rank, from the first.
inline auto axes_of(int rank) { return std::views::iota(graph::first_axis(rank), kAxes); }
/// Such as "y", or "begin_y".
std::string named(int axis, const std::string& prefix = {});
/// The parts of a `kernels::Box` along these axes, and such a box.
Box box_from(const Expr& object, int rank);
Expr box_value(const Box& box);

class Function : public Code {
 public:
  /// Its parameters have to include `arguments`, unless the first statement declares that.
  explicit Function(Unit& owner, const std::string& opening = {});

  bool on_gpu() const { return unit.module.target == plan::Target::gpu; }
  auto axes() const { return axes_of(rank); }
  Element element(const graph::Type& type) const { return {unit.module.type(type), &type}; }
  Expr header(const std::string& name) const { return member(kLong, header_, '.' + name); }
  Expr extent(int axis) const { return item(kLong, domain, axis); }
  const Buffer& buffer(int port) const { return buffers_[port]; }
  /// What the launch holds at this offset among its values.
  Expr value(const Type& type, int offset) const;
  /// A stage's functor or operator.
  const Expr& functor(graph::StageId stage) const { return functors_.at(stage); }
  /// A `kernels::Reporter` for a stage.
  Expr reporter(graph::StageId stage);
  /// True the first time that it is asked of this stage.
  bool is_first_call(graph::StageId stage) { return called_.insert(stage).second; }

  /// Every thread of a GPU calls this before it first touches global memory.
  void await_earlier_launch();
  /// A loop that the compiler leaves as it is.
  void rolled_loop(const std::string& hint, const Expr& begin, const Expr& end, const Expr& step,
                   const LoopBody& body);
  /// Adds it to the unit. `head` is its signature, with "@" for its name, which is returned.
  std::string define(const std::string& hint, const std::string& head) const;

  Unit& unit;
  const graph::Graph& graph;
  const plan::Group& group;
  const plan::KernelConfig& config;
  const plan::Layout& layout;
  const int threads;
  /// Of the field over which it runs; at first, the group's.
  int rank;
  Expr domain;

 private:
  Expr header_;
  std::vector<Buffer> buffers_;
  std::map<graph::StageId, Expr> functors_;
  std::set<graph::StageId> called_;
};

/// Writes the body of a function that computes a worker's share of a box, with a `scratch` area.
using Writer = std::function<void(Function& f, const Box& box, const Worker& worker)>;
inline constexpr const char* kRunnerParameters = "const Box& box, Worker worker, char* scratch";
void write_runner(Function& f, const Writer& write);

// The GPU's own.
inline Expr thread_index() { return call(kInt, "simt::thread_index", {}); }
inline Expr lane_index() { return call(kInt, "lane_index", {}); }
inline void barrier(Code& code) { code.run("simt::barrier()"); }
/// Hides from the compiler where a value comes from.
inline Expr opaque(const Expr& value) {
  return call(value.type(), value.type() == kAddress ? "opaque_address" : "simt::opaque", {value});
}

}  // namespace headrace::emit
