// What a marching lane keeps of one node, as expressions. Ageing it only renames them.
#pragma once

#include <deque>

#include "kinds/march/lane.hpp"

namespace headrace::kinds {

class History {
 public:
  /// Declares the variables that carry it from one turn of the loop to the next.
  History(emit::Function& f, const Lane& lane, int index);

  /// `age` counts slices back. Rows and columns count from the lane's own first.
  emit::Expr& at(int age, int row, int column) { return cell(age, row, column).value; }
  /// The cells of the newest slice.
  std::vector<emit::Expr*> newest();

  /// Opens a turn, from the variables.
  void recall(emit::Code& code);
  void age();
  /// Closes a turn.
  void keep(emit::Code& code);

  const plan::Node& node;
  const plan::Line& line;
  emit::Element element;
  /// The node runs this far ahead of the task's own slice.
  int lead;
  graph::Interval rows;
  /// Of a load: how many slices that have arrived stay packed, in fewer registers.
  int packed;
  /// Of a load, by slice and row, oldest first: those that have arrived, then those under way.
  std::vector<emit::Exprs> words;
  /// The lane's first column in the node's buffer.
  emit::Expr address;

 private:
  struct Cell {
    emit::Expr value;
    /// For a widened one that an earlier turn left, its whole register.
    std::optional<emit::Expr> word{};
  };
  using Slice = std::vector<Cell>;

  Cell& cell(int age, int row, int column) {
    return slices_[age][(row - rows.begin) * columns_.size() + column - columns_.begin];
  }

  graph::Interval columns_;
  /// A narrow element has a whole register. From one turn of a loop to the next the assembler would
  /// pack it with another, and move it with the integer units, which such stages keep busy.
  bool widened_;
  std::deque<Slice> slices_;
  /// Each turn drops the oldest slice and words, so these have one fewer.
  std::vector<emit::Exprs> cell_variables_;
  std::vector<emit::Exprs> word_variables_;
};

}  // namespace headrace::kinds
