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
    "#include <type_traits>\n#include <headrace/numbers.hpp>\n";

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

  const detail::Type& result = formula::type_of(text.result);
  const std::string run = fmt::format("std::array<{}, {}>", graph::type_name(result), text.run);
  const std::string members = fmt::format(
      "  using T = {};\n  using Result = {};\n"
      "  auto operator()(auto a) const {{\n    {} out{{}};\n{}    return {};\n  }}\n",
      graph::type_name(formula::type_of(field.field.dtype())), graph::type_name(result), run,
      text.body, text.run == 1 ? "out[0]" : "out");
  const detail::Type& given =
      text.run == 1 ? result : graph::spelt_type(run, result.size * text.run, result.alignment);
  const detail::Handle runs = add_text(
      builder, members, {.result_type = &given, .rank = rank, .shape = calls, .reads = {read}},
      text.run == 1 ? name : name + ".runs");
  if (text.run == 1) return AnyField(runs);

  detail::ReadSpec from_run = fields::pointwise_read(runs, rank);
  from_run.maps.resize(rank);
  from_run.maps[axis] = internals(enlarge(text.run));
  return AnyField(add_text(
      builder,
      fmt::format(
          "  auto operator()(auto a, auto at) const {{ return a()[unsigned(at[{}] % {})]; }}\n",
          axis, text.run),
      {.result_type = &result,
       .rank = rank,
       .shape = shape,
       .reads = {from_run, {.kind = detail::ReadKind::position}}},
      name));
}

}  // namespace headrace
