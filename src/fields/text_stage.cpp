#include <fmt/format.h>

#include <headrace/maps.hpp>
#include <headrace/text_stage.hpp>

#include "fields/formula_stage.hpp"
#include "fields/functor.hpp"
#include "graph/fail.hpp"
#include "graph/types.hpp"

namespace headrace {
namespace {

constexpr std::string_view kTextIncludes =
    "#include <algorithm>\n#include <array>\n#include <complex>\n#include <limits>\n"
    "#include <type_traits>\n#include <headrace/numbers.hpp>\n"
    "#include <headrace/operators.hpp>\n";

detail::Handle add_text(graph::Builder& builder, const std::string& members, detail::StageSpec spec,
                        const std::string& name) {
  spec.functor_type = &fields::functor_from(kTextIncludes, members);
  spec.functor = {std::byte{0}};
  return builder.add_stage(spec, name);
}

/// In a long loop, a test of the edge rule at each read would cost far more than this copy.
detail::Handle padded(graph::Builder& builder, const Bordered<>& field,
                      const std::vector<Bounds>& window, const std::string& name) {
  const int rank = field.field.rank();
  detail::ReadSpec read = fields::pointwise_read(internals(field.field), rank);
  read.edges = internals(field.edges, rank);
  if (std::ranges::count(read.edges, Edge::constant) > 0)
    read.fill = formula::element_from(field.fill, field.field.dtype(), "the fill of " + name);
  std::vector<Size> shape;
  for (int axis = 0; const auto [low, high] : window) {
    const Size extent = field.field.extent(axis++);
    read.maps.push_back(internals(pad(-low, high)));
    // An empty axis has nothing to repeat.
    shape.push_back(extent + min(extent, 1) * (high - low));
  }
  return internals(fields::add_copy_stage(builder, read, shape, name));
}

/// A call's run, as several results. An element then reads back only its own piece.
class Pieces {
 public:
  explicit Pieces(const StageText& text)
      : text_(text),
        result_(formula::type_of(text.result)),
        length_((text.run + kMost - 1) / kMost),
        count_((text.run + length_ - 1) / length_),
        piece_(
            graph::spelt_type(fmt::format("std::array<{}, {}>", graph::type_name(result_), length_),
                              result_.size * length_, result_.alignment)) {}

  /// The last piece may reach beyond the run.
  int elements() const { return length_ * count_; }

  const detail::Type& type() const {
    if (count_ == 1) return result_;
    const std::vector names(count_, graph::type_name(piece_));
    return graph::spelt_type(fmt::format("headrace::Results<{}>", fmt::join(names, ", ")),
                             piece_.size * count_, piece_.alignment);
  }

  /// From `out`.
  std::string value() const {
    if (count_ == 1) return "out[0]";
    std::vector<std::string> pieces(count_, graph::type_name(piece_) + '{');
    for (int place = 0; place < elements(); ++place)
      pieces[place / length_] +=
          fmt::format("out[{}]{}", place, (place + 1) % length_ == 0 ? "}" : ", ");
    return fmt::format("{}({})", type().mangled_name, fmt::join(pieces, ", "));
  }

  detail::Handle unpacked(graph::Builder& builder, detail::Handle runs, int axis,
                          const std::vector<Size>& shape, const std::string& name) const {
    const auto rank = static_cast<int>(shape.size());
    detail::StageSpec spec{.result_type = &result_, .rank = rank, .shape = shape};
    std::string parameters;
    std::string choice;
    for (int index = 0; index < count_; ++index) {
      const detail::Handle piece =
          builder.add_stage({.functor_type = &fields::part_functor(index),
                             .functor = {std::byte{0}},
                             .result_type = &piece_,
                             .rank = rank,
                             .reads = {fields::pointwise_read(runs, rank)}},
                            fmt::format("{}.runs.{}", name, index));
      detail::ReadSpec& read = spec.reads.emplace_back(fields::pointwise_read(piece, rank));
      read.maps.resize(rank);
      read.maps[axis] = internals(enlarge(text_.run));
      parameters += fmt::format("auto a{}, ", index);
      choice += index + 1 < count_
                    ? fmt::format("place / {} == {} ? a{}() : ", length_, index, index)
                    : fmt::format("a{}()", index);
    }
    spec.reads.push_back({.kind = detail::ReadKind::position});
    return add_text(builder, fmt::format(kUnpack, parameters, axis, text_.run, choice, length_),
                    spec, name);
  }

 private:
  static constexpr int kMost = 8;
  // A computed index would put the piece in a GPU's local memory.
  static constexpr std::string_view kUnpack = R"(  auto operator()({0}auto position) const {{
    const unsigned place = unsigned(position[{1}] % {2});
    const auto piece = {3};
    auto value = piece[0];
    for (unsigned i = 1; i < {4}; ++i) value = place % {4} == i ? piece[i] : value;
    return value;
  }}
)";

  const StageText& text_;
  const detail::Type& result_;
  int length_;
  int count_;
  const detail::Type& piece_;
};

}  // namespace

AnyField text_stage(const StageText& text, const Bordered<>& field, std::vector<Bounds> window,
                    const std::string& name) {
  graph::Builder& builder = graph::Builder::of(internals(field.field), "a stage");
  const int rank = field.field.rank();
  const int axis = formula::checked_axis(text.axis, rank, name);
  if (std::ssize(window) != rank)
    fail("stage '{}' has a window of {} axes, but its field has {}", name, window.size(), rank);
  if (text.run < 1) fail("stage '{}' has a run of {} elements", name, text.run);
  std::vector<Size> shape;
  shape.reserve(rank);
  for (int each = 0; each < rank; ++each) shape.push_back(field.field.extent(each));
  std::vector<Size> calls = shape;
  calls[axis] = (shape[axis] + text.run - 1) / text.run;
  window[axis].high += text.run - 1;
  for (Bounds& each : window) each = {std::min(each.low, 0), std::max(each.high, 0)};
  detail::ReadSpec read{.source = padded(builder, field, window, name + ".padded"),
                        .bounds = window,
                        .edges = std::vector(rank, Edge::clamp)};
  for (int each = 0; each < rank; ++each)
    read.maps.push_back(internals(shrink(each == axis ? text.run : 1, -window[each].low)));

  const Pieces pieces(text);
  const std::string members = fmt::format(
      "  using T = {};\n  using Result = {};\n  auto operator()(auto a) const {{\n"
      "    std::array<Result, {}> out{{}};\n{}    return {};\n  }}\n",
      graph::type_name(formula::type_of(field.field.dtype())),
      graph::type_name(formula::type_of(text.result)), pieces.elements(), text.body,
      pieces.value());
  const detail::Handle runs =
      add_text(builder, members,
               {.result_type = &pieces.type(), .rank = rank, .shape = calls, .reads = {read}},
               text.run == 1 ? name : name + ".runs");
  return AnyField(text.run == 1 ? runs : pieces.unpacked(builder, runs, axis, shape, name));
}

}  // namespace headrace
