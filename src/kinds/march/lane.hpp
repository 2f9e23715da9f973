// Where a marching lane is, and how it reaches memory.
#pragma once

#include "emit/edges.hpp"
#include "emit/memory.hpp"

namespace headrace::kinds {

/// Which borders a path tests. Between aligned lanes those at the sides cost one select a shuffle,
/// so there the fast path tests them, and a narrow array does not fall to the slow one.
enum class Path { interior, side, anywhere };

class Lane {
 public:
  Lane(emit::Function& f, const emit::Box& of_task);

  bool tests_rows(Path path) const { return planes && (path == Path::anywhere || whole_patches); }

  /// The element of the domain for an index of the task.
  emit::Expr place(int axis, const emit::Expr& index) const;
  emit::Expr row_place(Path path, int row) const;
  emit::Expr column_place(int column) const;
  /// Whether the fast path can take the task.
  emit::Expr is_inside() const;

  /// The lane's first column, at index 0 of the other axes. A load's is clamped or wrapped.
  emit::Expr address(const emit::Buffer& buffer, bool loading) const;
  /// In 2-D, `y` is ignored. `in_halo`: the indices may have wrapped.
  emit::Expr row_address(const emit::Buffer& buffer, emit::Expr lane, const emit::Expr& slice,
                         const emit::Expr& y, bool in_halo) const;

  emit::Type words_type(const emit::Element& element) const;
  /// The lane's columns, as words.
  emit::Expr load(const emit::Buffer& buffer, const emit::Expr& row, Path path) const;
  void store(const emit::Buffer& buffer, const emit::Expr& row, const emit::Exprs& values) const;

  const emit::Box& task;
  const int along;
  const bool planes;
  const int width;
  const bool aligned;
  /// The domain is made of whole patches of rows, whose borders are then as cheap as a lane's.
  const bool whole_patches;
  emit::HeldRanges held;
  /// The lane's first column, and where that lies in the domain.
  emit::Expr x;
  emit::Expr x_place;

 private:
  emit::Expr owns(int column) const;
  emit::Expr is_whole(const emit::Buffer& buffer, const emit::Expr& from,
                      const emit::Expr& to) const;

  emit::Function& f_;
  emit::Expr warp_x_;
};

}  // namespace headrace::kinds
