#include "kinds/march/loads.hpp"

namespace headrace::kinds {

Loads::Loads(Function& f, const Lane& lane)
    : f_(f),
      lane_(lane),
      prefetch_(f.config.prefetch),
      cache_ahead_(slices_into_cache(f.group, f.config, f.layout)) {}

NodeRead Loads::only_read(const History& own) const {
  return reads_of(f_.unit, f_.group.nodes[own.line.only_reader])[own.line.only_read];
}

std::optional<NodeRead> Loads::extension(const History& own, int axis) const {
  if (own.line.only_reader == kNone || lane_.held[axis].periodic || lane_.shares(axis))
    return std::nullopt;
  const NodeRead read = only_read(own);
  const Edge edge = read.window(axis).edge;
  const bool suits =
      own.node.is_load() ? !graph::turns_back(edge) : axis == lane_.along && edge == Edge::constant;
  return suits && meets_border(read.window(axis)) ? std::optional(read) : std::nullopt;
}

void Loads::start(History& own, std::int64_t offset) {
  const Expr slice = lane_.task.begin[lane_.along] + offset;
  for (int age = 1; age < own.line.slices && offset - age >= own.node.need[lane_.along].begin;
       ++age)
    load_past(own, slice - age, age);
  if (own.ring) return;
  for (int i = 0; i < prefetch_; ++i) {
    const Exprs words = request(own, slice + i, Path::anywhere);
    for (std::size_t row = 0; row < words.size(); ++row)
      f_.assign(own.words[own.packed + i][row], words[row]);
  }
  if (cache_ahead_ == 0) return;
  f_.rolled_loop("i", prefetch_, prefetch_ + cache_ahead_, 1,
                 [&](const Expr& i) { bring_to_cache(own, slice + i); });
}

void Loads::load_past(History& own, const Expr& slice, int age) {
  if (own.ring && age <= own.line.side_ages.begin)
    return own.ring->request(slice, is_fill(own, lane_.along, slice));
  Exprs words = request(own, slice, Path::anywhere);
  fill_rows_outside(own, words, slice, Path::anywhere);
  for (const int row : indices(own.rows)) {
    const Expr& loaded = words[row - own.rows.begin];
    if (age < own.packed) {
      f_.assign(own.words[own.packed - age][row - own.rows.begin], loaded);
      continue;
    }
    const Exprs values = unpacked(f_, own.element, loaded, lane_.width);
    for (int column = 0; column < lane_.width; ++column)
      f_.assign(own.at(age - 1, row, column), values[column]);
  }
}

void Loads::request_planes(std::span<const History> nodes, const Expr& own_slice) {
  if (!has_rings(f_.layout)) return;
  for (const History& own : nodes) {
    const Expr slice = own_slice + own.lead;
    if (own.ring) own.ring->request(slice, is_fill(own, lane_.along, slice));
  }
  f_.run("simt::commit_copies()");
}

void Loads::read_ring(History& own, const Expr& slice) {
  const auto oldest = static_cast<int>(own.line.side_ages.begin);
  for (int age = 0; age <= oldest; ++age) {
    for (const int row : indices(age < oldest ? own.rows : own.held_rows))
      own.set(age, row, 0, own.ring->row_of(slice - age, row, 0));
  }
  std::map<std::pair<int, int>, Exprs> beside;
  own.for_each_side(lane_, [&](int row, int column, int lanes) {
    Exprs& values = beside[{row, lanes}];
    if (values.empty()) values = own.ring->row_of(slice - oldest, row, lanes);
    own.set(oldest, row, column, {values[column - lanes * lane_.width]});
  });
}

Expr Loads::load_address(const History& own, const Expr& place, bool in_halo, int row) const {
  return lane_.row_address(f_.buffer(own.node.port), own.address, place, in_halo,
                           lane_.has_rows ? lane_.loaded_row(own.node, row) : 0, true);
}

Exprs Loads::request(const History& own, const Expr& slice, Path path) {
  const bool tested = path == Path::anywhere;
  const Expr place = tested
                         ? lane_.place(lane_.along, slice)
                         : f_.let(named(lane_.along), lesser(slice, lane_.held[lane_.along].last));
  Exprs words;
  for (const int row : indices(own.rows))
    words.push_back(
        lane_.load(f_.buffer(own.node.port), load_address(own, place, tested, row), path));
  return words;
}

void Loads::bring_to_cache(const History& own, const Expr& slice) {
  prefetch(f_, load_address(own, lane_.place(lane_.along, slice), true, 0),
           lane_.aligned ? own.element.size() * lane_.width : 1);
}

void Loads::receive(History& own, const Expr& slice, Path path) {
  fill_rows_outside(own, own.words[own.packed - 1], slice, path);
  for (int age = 0; age < own.packed; ++age) {
    for (const int row : indices(own.rows)) {
      Expr words = own.words[own.packed - 1 - age][row - own.rows.begin];
      // Unpacked anew, since a test of a byte in its word needs no shift.
      if (age > 0 && widest_word(own.element.size() * lane_.width) >= 4)
        words = call(words.type(), "opaque_words", {words});
      own.set(age, row, 0, unpacked(f_, own.element, words, lane_.width));
    }
  }
  own.words.push_back(request(own, slice + prefetch_, path));
  if (cache_ahead_ > 0) bring_to_cache(own, slice + prefetch_ + cache_ahead_);
}

Expr Loads::is_fill(const History& own, int axis, const Expr& index) const {
  const std::optional<NodeRead> read = extension(own, axis);
  return read && read->window(axis).edge == Edge::constant ? !within(index, lane_.held[axis].extent)
                                                           : Expr(false);
}

void Loads::fill_rows_outside(const History& own, Exprs& rows, const Expr& slice, Path path) {
  for (const int row : indices(own.rows)) {
    const bool own_row = lane_.aligned && row >= 0 && row < f_.config.rows;
    const Expr outside =
        (Expr(path == Path::anywhere) && is_fill(own, lane_.along, slice)) ||
        (Expr(lane_.has_rows && !own_row) && is_fill(own, kY, lane_.first[kY] + row));
    if (outside.is(0)) continue;
    Expr& words = rows[row - own.rows.begin];
    const Expr fill = same_bits(words.type(), packed(Exprs(lane_.width, only_read(own).fill(f_))));
    words = f_.let("words", call(words.type(), "choose", {outside, fill, words}));
  }
}

}  // namespace headrace::kinds
