// How a march requests the slices of its loads ahead of their use, and receives them.
#pragma once

#include "kinds/march/history.hpp"

namespace headrace::kinds {

class Loads {
 public:
  Loads(Function& f, const Lane& lane);

  /// A load that is read through one window alone applies that window's rule to whole rows, which
  /// spares a select an element. Loads clamp anyway; a constant replaces their words. A call does
  /// so for a constant at the ends of the march, where it is skipped anyway.
  std::optional<NodeRead> extension(const History& own, int axis) const;

  /// The first slice that the loop receives is so far from the task's first.
  void start(History& own, std::int64_t offset);
  /// Unpacks the slice that has arrived, and requests a later one.
  void receive(History& own, const Expr& slice, Path path);

  /// For those nodes that have a ring.
  void request_planes(std::span<const History> nodes, const Expr& own_slice);
  /// Takes the lane's own cells of every plane in the ring, and its neighbours' of the oldest.
  void read_ring(History& own, const Expr& slice);

 private:
  NodeRead only_read(const History& own) const;
  /// Loads a slice that will have this age in the loop's first turn.
  void load_past(History& own, const Expr& slice, int age);
  Expr load_address(const History& own, const Expr& place, bool in_halo, int row) const;
  Exprs request(const History& own, const Expr& slice, Path path);
  /// Slices beyond those under way are asked into L2. A warp can await only a few loads singly.
  void bring_to_cache(const History& own, const Expr& slice);
  Expr is_fill(const History& own, int axis, const Expr& index) const;
  void fill_rows_outside(const History& own, Exprs& rows, const Expr& slice, Path path);

  Function& f_;
  const Lane& lane_;
  int prefetch_;
  int cache_ahead_;
};

}  // namespace headrace::kinds
