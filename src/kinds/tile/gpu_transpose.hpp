// Loads a tile's frame along an array's inner axis, and hands it on through shared memory.
#pragma once

#include "emit/edges.hpp"
#include "emit/memory.hpp"

namespace headrace::kinds {

class TransposedLoad {
 public:
  /// Issues the block's loads.
  TransposedLoad(emit::Function& f, const emit::Box& task, const emit::HeldRanges& held, int node);

  /// Puts what they bring into shared memory. A barrier has to follow.
  void share() const;
  /// After that, the value of a cell of the frame.
  emit::Expr value_at(const emit::Coordinates& cell) const;

  const int node;

 private:
  struct Load {
    emit::Expr is_needed;
    emit::Coordinates cell;
    emit::Expr value;
  };

  emit::Function& f_;
  int inner_;
  std::vector<Load> loads_;
};

}  // namespace headrace::kinds
