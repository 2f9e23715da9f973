// The arithmetic of a group's closing fold or scan.
#pragma once

#include "emit/pointwise.hpp"

namespace headrace::kinds {

class FoldWriter {
 protected:
  explicit FoldWriter(emit::Function& f);

  const emit::Type& total_type() const { return result_.element.name; }
  /// A lane's elements in a round. It sets the order of operations, so depends on the types alone.
  int width() const { return result_.element.size() <= 16 ? 4 : 1; }
  /// Of a sum.
  emit::Expr identity() const;
  static emit::Expr converted(const emit::Type& type, const emit::Expr& value);
  emit::Expr as_total(const emit::Expr& value) const;
  void grow(const emit::Expr& sum, const emit::Expr& total);
  /// The few terms of a round may be added as totals, unless those have only 16 bits.
  const emit::Type& round_type() const { return widens_rounds() ? sum_type_ : total_type(); }
  const emit::Expr& round_op() const { return widens_rounds() ? running_ : op_; }
  emit::Expr round_identity() const;
  emit::Expr combined(const emit::Expr& earlier, const emit::Expr& later) const;
  /// A warp adds, lane after lane, the run from each one's `point`, up to `end` along x. If it
  /// `scans`, gives the total through each element of the run.
  emit::Exprs add_round(const emit::Expr& sum, const emit::Interior& interior,
                        const emit::Point& point, const emit::Expr& end, bool scans);

  emit::Function& f_;
  const emit::Buffer& result_;
  emit::Expr op_;
  emit::Type folding_;
  /// The operator that keeps a sum while it grows, which may be wider than a total.
  emit::Expr running_;
  emit::Type sum_type_;

 private:
  bool widens_rounds() const { return result_.element.size() < 4; }
};

}  // namespace headrace::kinds
