// Injections and records, within the kernel that computes their field. Points are few, so this code
// is seldom run, and is kept short.
#pragma once

#include <map>

#include "emit/call.hpp"

namespace headrace::emit {

/// One for each of the group's tables.
std::vector<const plan::Mark*> first_marks(const plan::Group& group);

/// One of a frame's two tables.
Expr point_table(const Buffer& tables, const Expr& frame, const Expr& by_columns);

/// One mark of a node, in one frame and step. `by_columns` exchanges the last two axes.
class Marker {
 public:
  Marker(Function& f, const plan::Mark& mark, const Expr& frame, Expr step,
         bool by_columns = false);

  bool injects() const { return f_.graph.stages[mark_.stage].injects(); }
  /// No point lies beyond these indices.
  Expr low(int axis) const { return of_table("low", axis); }
  Expr high(int axis) const { return of_table("high", axis); }
  /// Whether a point may lie from `first` to `last`.
  Expr meets(int axis, const Expr& first, const Expr& last) const;

  /// Visits the points of a row of the domain, from its column to `last`, in order. `number` is a
  /// point's place in the user's list.
  using Visit = std::function<void(const Expr& x, const Expr& number)>;
  void for_each_point(const Coordinates& row, const Expr& last, const Visit& visit) const;
  /// The same in two parts, of which the second is quick.
  struct Entries {
    Expr begin;
    Expr end;
    Expr row_key;
  };
  Entries find(const Coordinates& row, const Expr& last, const Expr& is_wanted) const;
  void for_each_entry(const Entries& entries, const Visit& visit) const;

  /// Of an injection: a point's amount, and a value with that added.
  Expr amount(const Expr& number) const;
  Expr added(const Expr& value, const Expr& amount) const;
  /// Of a record: where a point's value goes.
  Expr sample_address(const Expr& number) const;

 private:
  Expr of_table(const char* member, const Expr& argument) const;
  /// If the table reaches the row: `body` gets the key of its column 0, and the keys to look for.
  using InRow = std::function<void(const Expr& row_key, const Expr& first, const Expr& last)>;
  void when_in_table(const Coordinates& row, const Expr& last, const InRow& body) const;

  Function& f_;
  const plan::Mark& mark_;
  Expr frame_;
  Expr step_;
  Expr table_;
};

/// A node's values once its points have been injected and recorded. The sites are rows of the same
/// `width` columns. Here `live` tells those that no other task or thread records.
Exprs with_marks(Function& f, const plan::Node& node, const Calls& calls, int width, Exprs values);

/// For a GPU thread that keeps a column of sites from step to step, and so looks them up only once.
class ColumnMarks {
 public:
  ColumnMarks(Function& f, std::vector<Site> sites);
  /// Whether the column has a point of the table that has this number among the `first_marks`.
  Expr has_point_of(const Expr& number) const;
  /// As `with_marks`.
  Exprs apply(const plan::Node& node, const Expr& step, Exprs values) const;

 private:
  Function& f_;
  std::vector<Site> sites_;
  /// By table.
  std::map<int, Marker::Entries> entries_;
};

}  // namespace headrace::emit
