// What a marching lane keeps of one node, as expressions. Ageing it only renames them.
#pragma once

#include <deque>
#include <functional>

#include "kinds/march/ring.hpp"

namespace headrace::kinds {

inline auto indices(graph::Interval interval) {
  return std::views::iota(static_cast<int>(interval.begin), static_cast<int>(interval.end));
}

class History {
 public:
  /// Declares the variables that carry it from one turn of the loop to the next.
  History(Function& f, const Lane& lane, int index)
      : node(f.group.nodes[index]),
        line(f.layout.lines[index]),
        element(f.element(*node.type)),
        lead(static_cast<int>(node.need[lane.along].end) - 1),
        rows(march_rows(f.group, node, f.config)),
        held_rows(lane.stacked ? graph::Interval{line.rim.begin, line.rim.end + rows.end - 1}
                               : rows),
        packed(element.size() < 4 ? line.slices : 1),
        width_(lane.width),
        columns_{line.sides[kX].begin, line.sides[kX].end + lane.width - 1},
        widened_(element.size() <= 2 && !node.is_load()),
        slices_(line.slices, Slice(held_rows.size() * columns_.size(), {element.zero()})) {
    const auto variables = [&](const std::string& hint, std::size_t count, const Expr& first) {
      Exprs all(count);
      for (Expr& each : all)
        each = f.variable(fmt::format("node{}_{}", index, hint), first).settled();
      return all;
    };
    const Expr zero = widened_ ? cast(kUnsigned, 0) : element.zero();
    for (int age = 1; age < line.slices; ++age)
      cell_variables_.push_back(variables(fmt::format("age{}", age), slices_[0].size(), zero));
    if (node.port != kNone) address = lane.address(f.buffer(node.port), node.is_load());
    if (has_ring(f.layout, index)) ring.emplace(f, lane, index);
    if (!node.is_load()) return;
    for (int slice = 1; !ring && slice < packed + f.config.prefetch; ++slice)
      word_variables_.push_back(
          variables("words", rows.size(), braced(lane.words_type(element), {})));
    recall(f);
  }

  /// `age` counts slices back. Rows and columns count from the lane's own first.
  const Expr& at(int age, int row, int column) const {
    return slices_[age][number_of(row, column)].value;
  }
  /// The lane's own columns.
  Exprs row_at(int age, int row) const {
    Exprs values(width_);
    for (int column = 0; column < width_; ++column) values[column] = at(age, row, column);
    return values;
  }
  /// From `column` on.
  void set(int age, int row, int column, const Exprs& values) {
    for (const Expr& value : values) slices_[age][number_of(row, column++)] = {value};
  }

  /// Visits the cells beside the lane's own, each with how many lanes further on it is.
  void for_each_side(const Lane& lane, const std::function<void(int, int, int)>& visit) const {
    for (const int row : indices({line.sides[kY].begin, line.sides[kY].end + lane.run(kY) - 1})) {
      for (const int column : indices(columns_)) {
        const auto lanes = static_cast<int>(graph::floor_div(column, width_));
        if (lanes != 0) visit(row, column, lanes);
      }
    }
  }

  /// The cells of the newest slice.
  std::vector<Expr*> newest() {
    std::vector<Expr*> values;
    values.reserve(slices_[0].size());
    for (Cell& each : slices_[0]) values.push_back(&each.value);
    return values;
  }

  /// Opens a turn, from the variables.
  void recall(Code& code) {
    const std::string narrow = fmt::format("narrowed<{}>", element.name);
    for (std::size_t age = 0; age < cell_variables_.size(); ++age) {
      for (std::size_t cell = 0; cell < slices_[age].size(); ++cell) {
        const Expr& kept = cell_variables_[age][cell];
        slices_[age][cell] = widened_
                                 ? Cell{code.let("cell", call(element.name, narrow, {kept})), kept}
                                 : Cell{kept};
      }
    }
    words = word_variables_;
    words.emplace(words.begin());
  }

  void age() {
    slices_.emplace_front(slices_[0].size(), Cell{element.zero()});
    slices_.pop_back();
    if (node.is_load() && !ring) words.erase(words.begin());
  }

  /// Closes a turn.
  void keep(Code& code) {
    // Values only grow older, so from the oldest on no variable is read after it has changed.
    for (std::size_t age = cell_variables_.size(); age-- > 0;) {
      for (std::size_t cell = 0; cell < slices_[age].size(); ++cell) {
        const auto& [value, word] = slices_[age][cell];
        const Expr wide =
            word.value_or(call(kUnsigned, fmt::format("widened<{}>", element.name), {value}));
        // Hidden, or the compiler would narrow it again.
        code.assign(cell_variables_[age][cell], widened_ ? opaque(wide) : value);
      }
    }
    for (std::size_t slice = 0; slice < word_variables_.size(); ++slice) {
      for (int row = 0; row < rows.size(); ++row)
        code.assign(word_variables_[slice][row], words[slice + 1][row]);
    }
  }

  const plan::Node& node;
  const plan::Line& line;
  Element element;
  /// The node runs this far ahead of the task's own slice.
  int lead;
  /// Those that the lane computes, and with them those that other warps hand it.
  graph::Interval rows;
  graph::Interval held_rows;
  /// Of a load: how many slices that have arrived stay packed, in fewer registers.
  int packed;
  /// Of a load, by slice and row, oldest first: those that have arrived, then those under way.
  std::vector<Exprs> words;
  /// The lane's first column in the node's buffer.
  Expr address;
  /// A load that has one has no `words`.
  std::optional<Ring> ring;

 private:
  struct Cell {
    Expr value;
    /// For a widened one that an earlier turn left, its whole register.
    std::optional<Expr> word{};
  };
  using Slice = std::vector<Cell>;

  std::size_t number_of(int row, int column) const {
    return (row - held_rows.begin) * columns_.size() + column - columns_.begin;
  }

  int width_;
  graph::Interval columns_;
  /// A narrow element has a whole register. From one turn of a loop to the next the assembler would
  /// pack it with another, and move it with the integer units, which such stages keep busy.
  bool widened_;
  std::deque<Slice> slices_;
  /// Each turn drops the oldest slice and words, so these have one fewer.
  std::vector<Exprs> cell_variables_;
  std::vector<Exprs> word_variables_;
};

}  // namespace headrace::kinds
