#include "property/random_pipeline.hpp"

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "property/stages.hpp"

namespace property {
namespace {

namespace hr = headrace;
using Word = std::uint32_t;
using Byte = std::uint8_t;

template <int Rank>
class PipelineDrawer {
 public:
  explicit PipelineDrawer(Dice& dice) : dice_(dice) {}

  hr::Pipeline draw() {
    add(p_.input<Word, Rank>("words"));
    add(p_.input<Byte, Rank>("bytes"));
    add(p_.input<Rgb, Rank>("colours"));
    add_stages(dice_.between(0, 2));
    if (!dice_.one_in(3)) add_loop(steps_);
    add_stages(dice_.between(0, 2));
    if (dice_.one_in(4)) {
      p_.output("resized",
                p_.stage(mix<Word>(), resized_shape(), window(recent<Word>()), hr::position()));
    }
    // An output may also feed later stages, or be an input.
    p_.output("words", recent<Word>());
    if (all<Byte>().size() > 1) p_.output("bytes", all<Byte>().back());
    if (all<Rgb>().size() > 1) p_.output("colours", all<Rgb>().back());
    return std::move(p_);
  }

 private:
  template <class T>
  using Field = hr::Field<T, Rank>;

  template <class T>
  std::vector<Field<T>>& all() {
    return std::get<std::vector<Field<T>>>(fields_);
  }
  template <class T>
  void add(Field<T> field) {
    all<T>().push_back(field);
  }
  template <class T>
  Field<T> recent() {
    const int last = static_cast<int>(all<T>().size()) - 1;
    return all<T>()[dice_.one_in(5) ? dice_.between(0, last) : last];
  }
  template <class T, bool CrossOnly = false>
  Mix<Rank, T, CrossOnly> mix() {
    return {static_cast<Word>(dice_.engine()())};
  }

  std::vector<hr::Bounds> draw_bounds(bool holds_centre) {
    std::vector<hr::Bounds> bounds(Rank, {0, 0});
    for (int moves = dice_.between(holds_centre ? 2 : 0, 2); moves > 0 && Rank > 0; --moves) {
      const int axis = dice_.between(0, Rank - 1);
      const int low = dice_.between(axis == Rank - 1 ? -3 : -2, holds_centre ? 0 : 1);
      const int high = low + dice_.between(0, 3);
      bounds[axis] = {low, holds_centre ? std::max(high, 0) : high};
    }
    return bounds;
  }

  template <class T>
  hr::Read<T, Rank> window(Field<T> source, const std::vector<hr::Bounds>& bounds) {
    std::vector<hr::Edge> edges(Rank);
    for (hr::Edge& edge : edges) edge = static_cast<hr::Edge>(dice_.between(0, 3));
    const auto read = hr::around(source, bounds, edges);
    const bool constant = std::ranges::count(edges, hr::Edge::constant) > 0;
    return constant && dice_.one_in(2) ? read.fill(from_bits<T>(dice_.engine()())) : read;
  }
  template <class T>
  hr::Read<T, Rank> window(Field<T> source) {
    return window(source, draw_bounds(false));
  }

  hr::Read<Word, Rank> cross(Field<Word> source) {
    const std::vector<hr::Bounds> bounds = draw_bounds(true);
    std::vector<std::vector<int>> taps{std::vector<int>(Rank)};
    for (int axis = 0; axis < Rank; ++axis) {
      for (int offset = bounds[axis].low; offset <= bounds[axis].high; ++offset) {
        if (offset != 0) taps.emplace_back(Rank)[axis] = offset;
      }
    }
    return window(source, bounds).taps(taps);
  }

  auto resized_shape() {
    auto shape = recent<Word>().shape();
    for (hr::Size& extent : shape.extents) extent = max(extent + dice_.between(-3, 6), 1);
    return shape;
  }

  // Each draw has a statement of its own: the order in which arguments are evaluated is not fixed.
  template <class Functor, class T, class... Rest>
  void add_stage(const Functor& functor, const Rest&... rest) {
    const auto first = window(recent<T>());
    add(p_.stage(functor, first, rest...));
  }

  void add_stages(int count) {
    for (; count > 0; --count) {
      const auto words = window(recent<Word>());
      switch (dice_.between(0, nesting_ > 0 ? 7 : 6)) {
        case 0:
          add(p_.stage(mix<Byte>(), words, hr::position()));
          break;
        case 1:
          add(p_.stage(mix<Rgb>(), words));
          break;
        case 2:
          add_stage<Mix<Rank, Word>, Byte>(mix<Word>(), words);
          break;
        case 3:
          add_stage<Mix<Rank, Word>, Rgb>(mix<Word>(), words);
          break;
        case 4:
          add_stage<Mix<Rank, Word>, Word>(mix<Word>(), words);
          break;
        case 5:
          add(p_.stage(Mix<Rank, Word, true>{7}, cross(recent<Word>())));
          break;
        case 6:
          add(p_.stage(Mix<Rank, Word>{9}, all<Word>()[0].shape(), window(table_), words));
          break;
        default:
          add(p_.stage(mix<Word>(), words, hr::step()));
      }
    }
  }

  void add_loop(const hr::Size& steps) {
    const auto outer = fields_;
    const auto body = [&](Field<Word> words) {
      add(words);
      ++nesting_;
      add_stages(dice_.between(1, 2));
      if (nesting_ == 1 && dice_.one_in(6)) add_loop(dice_.between(0, 3));
      --nesting_;
      return all<Word>().back();
    };
    const Field<Word> initial = recent<Word>();
    if (dice_.one_in(2)) {
      const auto result = p_.iterate(steps, initial, body);
      fields_ = outer;
      add(result);
      return;
    }
    const auto [words, bytes] =
        p_.iterate(steps, std::tuple(initial, recent<Byte>()), [&](auto w, auto b) {
          add(b);
          const auto next = body(w);
          return std::tuple(next, all<Byte>().back());
        });
    fields_ = outer;
    add(words);
    add(bytes);
  }

  Dice& dice_;
  hr::Pipeline p_;
  hr::Param<int> steps_ = p_.param("steps", 1);
  Field<Word> table_ = p_.input<Word, Rank>("table");
  std::tuple<std::vector<Field<Word>>, std::vector<Field<Byte>>, std::vector<Field<Rgb>>> fields_;
  int nesting_ = 0;
};

}  // namespace

hr::Pipeline random_pipeline(Dice& dice, int rank) {
  switch (rank) {
    case 1:
      return PipelineDrawer<1>(dice).draw();
    case 2:
      return PipelineDrawer<2>(dice).draw();
    case 3:
      return PipelineDrawer<3>(dice).draw();
    default:
      return PipelineDrawer<4>(dice).draw();
  }
}

}  // namespace property
