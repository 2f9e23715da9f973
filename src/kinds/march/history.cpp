#include "kinds/march/history.hpp"

namespace headrace::kinds {

using namespace emit;

History::History(Function& f, const Lane& lane, int index)
    : node(f.group.nodes[index]),
      line(f.layout.lines[index]),
      element(f.element(*node.type)),
      lead(static_cast<int>(node.need[lane.along].end) - 1),
      rows(lane.planes ? graph::Interval{node.need[kY].begin, node.need[kY].end + f.config.rows - 1}
                       : graph::Interval{0, 1}),
      packed(element.size() < 4 ? line.slices : 1),
      columns_{line.sides[kX].begin, line.sides[kX].end + lane.width - 1},
      widened_(element.size() <= 2 && !node.is_load()),
      slices_(line.slices, Slice(rows.size() * columns_.size(), {element.zero()})),
      cell_variables_(line.slices - 1) {
  for (int age = 0; age < line.slices - 1; ++age) {
    for (std::size_t cell = 0; cell < slices_[age].size(); ++cell) {
      cell_variables_[age].push_back(f.variable(fmt::format("node{}_age{}", index, age + 1),
                                                widened_ ? cast(kUnsigned, 0) : element.zero())
                                         .settled());
    }
  }
  if (node.port != kNone) address = lane.address(f.buffer(node.port), node.is_load());
  if (!node.is_load()) return;
  word_variables_.resize(packed + f.config.prefetch - 1);
  for (Exprs& slice : word_variables_) {
    for (int row = 0; row < rows.size(); ++row)
      slice.push_back(
          f.variable(fmt::format("node{}_words", index), braced(lane.words_type(element), {}))
              .settled());
  }
  recall(f);
}

std::vector<Expr*> History::newest() {
  std::vector<Expr*> values;
  values.reserve(slices_[0].size());
  for (Cell& each : slices_[0]) values.push_back(&each.value);
  return values;
}

void History::recall(Code& code) {
  for (std::size_t age = 0; age < cell_variables_.size(); ++age) {
    for (std::size_t cell = 0; cell < slices_[age].size(); ++cell) {
      const Expr& kept = cell_variables_[age][cell];
      slices_[age][cell] =
          widened_ ? Cell{code.let("cell", call(element.name,
                                                fmt::format("narrowed<{}>", element.name), {kept})),
                          kept}
                   : Cell{kept};
    }
  }
  words = word_variables_;
  words.emplace(words.begin());
}

void History::age() {
  slices_.emplace_front(slices_[0].size(), Cell{element.zero()});
  slices_.pop_back();
  if (node.is_load()) words.erase(words.begin());
}

// Values only grow older, so from the oldest on no variable is read after it has changed.
void History::keep(Code& code) {
  for (std::size_t age = cell_variables_.size(); age-- > 0;) {
    for (std::size_t cell = 0; cell < slices_[age].size(); ++cell) {
      const auto& [value, word] = slices_[age][cell];
      // Hidden, or the compiler would narrow it again.
      code.assign(cell_variables_[age][cell],
                  widened_ ? opaque(word.value_or(call(
                                 kUnsigned, fmt::format("widened<{}>", element.name), {value})))
                           : value);
    }
  }
  for (std::size_t slice = 0; slice < word_variables_.size(); ++slice) {
    for (int row = 0; row < rows.size(); ++row)
      code.assign(word_variables_[slice][row], words[slice + 1][row]);
  }
}

}  // namespace headrace::kinds
